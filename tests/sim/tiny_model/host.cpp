// A language model of one layer, which uses the card as llama.cpp does: tiny_model [WORD | WORD=NUMBER]...
// It loads its kernels from $GGML_ET_KERNELS_PATH.
#include <device-layer/IDeviceLayer.h>
#include <runtime/IRuntime.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <span>

#include "tensor.h"

namespace {

constexpr size_t kMostColumns = 8;
constexpr size_t kSlotBytes = kMostColumns * kWidth * sizeof(float);

std::map<std::string, int> options;
std::shared_ptr<rt::IRuntime> runtime;
rt::StreamId stream;
std::vector<Entry> entries;
std::vector<std::byte> blocks;

int option(const char* name, int absent = 0) { return options.contains(name) ? options.at(name) : absent; }

template <class T>
std::byte* bytes_of(T* pointer) {
  return reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(pointer));
}

std::byte* allocate(size_t bytes) { return runtime->mallocDevice(rt::DeviceId{0}, bytes); }

void upload(const void* source, void* destination, size_t bytes) {
  runtime->waitForEvent(runtime->memcpyHostToDevice(stream, bytes_of(source), bytes_of(destination), bytes));
}

void give(const Tensor& tensor, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(tensor.ne[0] * tensor.ne[1]);
  for (float& value : values) value = static_cast<float>(random() % 2001) / 1000 - 1;
  upload(values.data(), tensor.data, values.size() * sizeof(float));
}

std::vector<float> read_back(const Tensor& tensor) {
  std::vector<float> values(tensor.ne[0] * tensor.ne[1]);
  runtime->memcpyDeviceToHost(stream, bytes_of(tensor.data), bytes_of(values.data()),
                              values.size() * sizeof(float));
  runtime->waitForStream(stream);
  return values;
}

void launch(const std::string& name, const void* arguments, size_t bytes) {
  static std::map<std::string, rt::KernelId> kernels;
  if (!kernels.contains(name)) {
    std::ifstream file(std::string(std::getenv("GGML_ET_KERNELS_PATH")) + '/' + name + ".elf",
                       std::ios::binary);
    const std::string elf{std::istreambuf_iterator<char>(file), {}};
    const rt::LoadCodeResult loaded = runtime->loadCode(stream, bytes_of(elf.data()), elf.size());
    runtime->waitForEvent(loaded.event_);
    kernels[name] = loaded.kernel_;
  }
  runtime->kernelLaunch(stream, kernels.at(name), bytes_of(arguments), bytes, 1);
  if (option("await") != 0) runtime->waitForStream(stream);
}

void compute(const std::string& kernel, uint16_t number, std::vector<Tensor> tensors, float eps = 0) {
  for (Tensor& tensor : tensors) {
    if (option("unlinked") != 0) std::ranges::fill(tensor.sources, nullptr);
  }
  std::vector<std::byte> block(bytes_of(tensors.data()), bytes_of(tensors.data() + tensors.size()));
  block.resize(block.size() + sizeof(uint64_t));
  std::memcpy(&block[block.size() - sizeof(uint64_t)], &eps, sizeof eps);
  if (option("uber") == 0) return launch(kernel, block.data(), block.size());
  entries.push_back({number, 0, static_cast<uint32_t>(blocks.size()), static_cast<uint32_t>(block.size())});
  blocks.insert(blocks.end(), block.begin(), block.end());
}

void launch_list() {
  static std::byte* const entries_on_card = allocate(4096);
  static std::byte* const blocks_on_card = allocate(16384);
  upload(entries.data(), entries_on_card, entries.size() * sizeof(Entry));
  upload(blocks.data(), blocks_on_card, blocks.size());
  const List list{static_cast<uint32_t>(entries.size()), sizeof(Entry),
                  reinterpret_cast<Entry*>(entries_on_card), reinterpret_cast<char*>(blocks_on_card)};
  launch("uberkernel", &list, sizeof list);
  entries.clear();
  blocks.clear();
}

Tensor tensor(const char* name, std::byte* data, int64_t rows, int32_t op = kOpNone,
              const Tensor* a = nullptr, const Tensor* b = nullptr) {
  const uint64_t row = kWidth * sizeof(float);
  Tensor made{};
  std::ranges::copy(std::array<int64_t, 4>{kWidth, rows, 1, 1}, made.ne);
  std::ranges::copy(std::array<uint64_t, 4>{sizeof(float), row, rows * row, rows * row}, made.nb);
  made.op = op;
  made.sources[0] = a;
  made.sources[1] = b;
  made.data = reinterpret_cast<float*>(data);
  std::strncpy(made.name, name, sizeof made.name - 1);
  return made;
}

// As with ggml's allocator, results take turns in a few places, and some are computed in place.
void run_batch(const Tensor& gain, const Tensor& matrix, std::byte* arena, int columns, unsigned seed) {
  const auto slot = [&](size_t number) { return arena + number * kSlotBytes; };
  const Tensor embd = tensor("ET0#embd#0", slot(0), columns);
  Tensor norm = tensor("norm-0", slot(1), columns, kOpRmsNorm, &embd);
  norm.parameters[0] = 1e-5F;
  const Tensor weighed = tensor("attn_norm-0", slot(1), columns, kOpMul, &norm, &gain);
  const Tensor up = tensor("ffn_up-0", slot(2), columns, kOpMulMat, &matrix, &weighed);
  const Tensor squared = option("cpu") != 0 ? tensor("ET0#ffn_sqr-0#0", slot(3), columns)
                                            : tensor("ffn_sqr-0", slot(3), columns, kOpSqr, &up);
  const Tensor sum = tensor("ffn_out-0", slot(0), columns, kOpAdd, &squared, &embd);
  Tensor output = tensor("result_output", slot(1), columns, kOpScale, &sum);
  output.parameters[0] = static_cast<float>(option("percent", 50)) / 100;

  give(embd, seed);
  compute("rms_norm_mul_f32", kNormMul, {embd, gain, weighed}, norm.parameters[0]);
  compute("mul_mat_f32", kProduct, {matrix, weighed, up});
  if (option("cpu") != 0) {
    std::vector<float> values = read_back(up);
    for (float& value : values) value *= value;
    upload(values.data(), squared.data, values.size() * sizeof(float));
  } else if (option("bare") != 0) {
    const BareArguments arguments{up.data, squared.data, kWidth * columns};
    launch("bare_square", &arguments, sizeof arguments);
  } else if (option("square_add") == 0) {
    compute("square", kSquare, {up, squared});
  }
  if (option("add_scale") != 0) {
    compute("add_scale", 0, {output, squared, embd});
  } else {
    option("square_add") != 0 ? compute("square_add", 0, {sum, up, embd})
                              : compute("el_map_f32", kAdd, {squared, embd, sum});
    if (option("no_scale") == 0) compute("scale_f32", kScale, {sum, output});
  }
  if (option("uber") != 0) launch_list();
  if (option("no_read") == 0) read_back(output);
  runtime->waitForStream(stream);
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::string word : std::span(argv + 1, argc - 1)) {
    const size_t equals = word.find('=');
    options[word.substr(0, equals)] = equals == std::string::npos ? 1 : std::stoi(word.substr(equals + 1));
  }
  runtime = rt::IRuntime::create(dev::IDeviceLayer::createPcieDeviceLayer());
  stream = runtime->createStream(rt::DeviceId{0});
  std::byte* const weights = allocate((kWidth + 1) * kWidth * sizeof(float));
  const Tensor gain = tensor("blk.0.attn_norm.weight", weights, 1);
  const Tensor matrix = tensor("blk.0.ffn_up.weight", weights + kWidth * sizeof(float), kWidth);
  give(gain, 1);
  give(matrix, 2);
  std::byte* const arena = allocate(4 * kSlotBytes);
  if (option("handler") != 0) std::signal(SIGINT, [](int) { _exit(7); });

  if (option("warm_up") != 0) {
    run_batch(gain, matrix, arena, 2, 0);
    const BareArguments all{nullptr, reinterpret_cast<float*>(arena), 4 * kSlotBytes / sizeof(float)};
    launch("clear", &all, sizeof all);
  }
  if (option("prompt") != 0) run_batch(gain, matrix, arena, option("prompt"), 9);
  for (int token = 0; token < option("tokens", 1); ++token)
    run_batch(gain, matrix, arena, 1, option("seed", 10) + token);
  if (option("signal") == 0) return 0;
  // With `busy` it comes in the middle of a launch, which the test has made endless.
  if (fork() == 0) {
    usleep(200'000);
    _exit(kill(getppid(), option("signal")));
  }
  const BareArguments nothing{};
  if (option("busy") != 0) launch("clear", &nothing, sizeof nothing);
  for (;;) pause();
}
