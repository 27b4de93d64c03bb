// Finds the batches of tokens among what llama.cpp does with the card, what they cost with the host's copies
// and waits, and what it left to the CPU.
#pragma once

#include <map>
#include <set>

#include "runtime/launch/launcher.hpp"

namespace etsim::sim {

struct TokenFigures {
  struct Speed {
    uint64_t tokens = 0;
    uint64_t batches = 0;
    uint64_t cycles = 0;  // with copies and waits
  };
  struct Fallback {
    std::string tensors;  // that the CPU computed; empty if they did not come back to the card
    std::string after;    // those that were read back for it
    uint64_t count = 0;
  };

  Speed decode;
  Speed prompt;
  uint64_t host_cycles = 0;  // of all copies and waits, but for loading weights
  std::vector<Fallback> fallbacks;
};

class Tokens : public runtime::HostLog {
 public:
  explicit Tokens(const soc::Config& config) : config_(config) {}

  TokenFigures figures() const;

  void allocated(soc::AddressRange block) override;
  void wrote(uint64_t address, std::span<const std::byte> bytes) override;
  void read(uint64_t address, std::span<const std::byte> bytes) override;
  void launched(runtime::Device& device, const runtime::LaunchRequest& request,
                const runtime::LaunchRecord& record, const runtime::Changes& changes) override;
  void awaited() override;

 private:
  struct Block {
    bool holds_sources = false;
    bool holds_results = false;
    std::map<uint64_t, uint64_t> copies = {};  // how many to each address
  };
  struct Copy {
    std::shared_ptr<const Block> block;
    uint64_t address;
    uint64_t cycles;
  };
  // Copies in, then launches, then copies out. ggml's scheduler makes one of each part of a graph.
  struct Split {
    std::vector<Copy> copies_in;
    std::vector<std::shared_ptr<const runtime::Work>> launches;
    std::vector<std::string> read_back;  // the tensors' names
    uint64_t card_cycles = 0;
    uint64_t other_host_cycles = 0;

    uint64_t host_cycles() const;
  };
  using Batch = std::span<const Split>;

  std::shared_ptr<Block> block_at(uint64_t address) const;
  uint64_t cycles_of_copy(uint64_t bytes, bool to_card) const;
  std::vector<Batch> batches() const;
  static std::optional<uint64_t> tokens_of(Batch batch);
  static void add_fallbacks(Batch batch, std::vector<TokenFigures::Fallback>& all);

  const soc::Config& config_;
  std::map<uint64_t, std::shared_ptr<Block>> blocks_;
  std::map<uint64_t, const runtime::Operand*> results_;  // the latest at each address
  std::vector<Split> splits_{1};
};

}  // namespace etsim::sim
