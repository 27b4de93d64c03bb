#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

constexpr auto kEdgeNumbers = std::to_array<std::string_view>({"0",
                                                               "1",
                                                               "2",
                                                               "3",
                                                               "4",
                                                               "32",
                                                               "-1",
                                                               "0.5",
                                                               "65536",
                                                               "1048576",
                                                               "268435456",
                                                               "2147483647",
                                                               "2147483648",
                                                               "34359738368",
                                                               "9007199254740992",
                                                               "9223372036854775807",
                                                               "1e38",
                                                               "1e999",
                                                               "1, 0",
                                                               "2, 2147483647"});

// The runs of letters and digits that start with a digit, or those that do not.
std::vector<std::string_view> words_of(std::string_view text, bool numbers) {
  const auto is_in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
  };
  std::vector<std::string_view> words;
  for (const char* end = text.begin();;) {
    const char* const begin = std::find_if(end, text.end(), is_in_word);
    if (begin == text.end()) return words;
    end = std::find_if_not(begin, text.end(), is_in_word);
    if ((std::isdigit(static_cast<unsigned char>(*begin)) != 0) == numbers) words.emplace_back(begin, end);
  }
}

}  // namespace

// A changed byte seldom gets past the parser, so most changes put one word or number in another's place.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const bool numbers = random() % 3 != 0;
  const std::vector<std::string_view> words = words_of(text, numbers);
  if (words.empty() || random() % 5 == 0) return LLVMFuzzerMutate(data, size, most);

  const std::string_view old = words[random() % words.size()];
  const std::string other(numbers && random() % 2 == 0 ? kEdgeNumbers[random() % kEdgeNumbers.size()]
                                                       : words[random() % words.size()]);
  text.replace(old.data() - text.data(), old.size(), other);
  size = std::min(text.size(), most);
  std::memcpy(data, text.data(), size);
  return size;
}
