#include "runtime/os/entry_cache.hpp"

#include <gmock/gmock.h>

#include "runtime/os/child_jobs.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::runtime {
namespace {

namespace fs = std::filesystem;

class Entries : public testing::Test {
 protected:
  static constexpr uint64_t kLimit = 64 << 12;

  EntryCache open() const {
    return {folder_.path(), kLimit, [](const std::string& cause) { throw std::logic_error(cause); }};
  }
  std::vector<fs::path> files() const {
    std::vector<fs::path> all;
    for (const fs::path& path : fs::directory_iterator(folder_.path())) {
      if (path.extension() == ".launch") all.push_back(path);
    }
    return all;
  }

  TemporaryFolder folder_;
};

TEST_F(Entries, OneThatIsDamagedOrMisnamedIsAbsent) {
  EntryCache cache = open();
  cache.keep({1, 2}, "contents");
  const fs::path file = files().at(0);
  const std::string whole = read_file(file, 100);
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      test::write_file(file, damaged);
      EXPECT_EQ(cache.find({1, 2}), std::nullopt) << at;
    }
  }
  test::write_file(file, whole);
  EXPECT_EQ(cache.find({1, 2}), "contents");
  cache.keep({3, 4}, "other");
  for (const fs::path& each : files()) test::write_file(each, whole);
  EXPECT_EQ(cache.find({3, 4}), std::nullopt);
}

TEST_F(Entries, TheLeastRecentlyUsedGoAndNoOtherFile) {
  const fs::path own = test::write_file(folder_.path() / "notes.txt", "mine");
  EntryCache cache = open();
  for (uint64_t key = 0; key < 200; ++key) {
    cache.keep({key, 0}, "contents");
    ASSERT_TRUE(cache.find({0, 0})) << key;
    ASSERT_LE(files().size(), kLimit >> 12);
  }
  EXPECT_FALSE(cache.find({1, 0}));
  EXPECT_TRUE(cache.find({150, 0}));
  EXPECT_TRUE(fs::exists(own));
  cache.keep({0, 1}, std::string(kLimit, 'x'));
  EXPECT_FALSE(cache.find({0, 1}));
}

TEST_F(Entries, ProcessesThatWriteAndEvictTogetherReadOnlyWholeOnes) {
  const auto job = [&](size_t number) {
    EntryCache cache = open();
    unsigned hits = 0;
    for (uint64_t turn = 0; turn < 500; ++turn) {
      const uint64_t key = (turn * (number + 1)) % 40;
      const std::string contents(6000, static_cast<char>(key));
      cache.keep({key, 0}, contents);
      const std::optional<std::string> found = cache.find({key, 0});
      if (found && found != contents) throw std::runtime_error("a torn entry");
      hits += found ? 1 : 0;
    }
    return std::to_string(hits);
  };
  for (const JobOutcome& outcome : run_child_jobs(4, 4, job, [](size_t) {})) {
    ASSERT_TRUE(outcome.succeeded) << outcome.text;
    EXPECT_GT(std::stoi(outcome.text), 0);
  }
}

TEST_F(Entries, AFolderThatCannotBeWrittenIsReportedOnce) {
  std::vector<std::string> causes;
  EntryCache cache(test::write_file(folder_.path() / "file", "") / "below", kLimit,
                   [&](const std::string& cause) { causes.push_back(cause); });
  cache.keep({1, 0}, "a");
  cache.keep({2, 0}, "b");
  EXPECT_THAT(causes, testing::ElementsAre(testing::HasSubstr("cannot write to")));
}

}  // namespace
}  // namespace etsim::runtime
