// Changes whole words and bracketed groups of JSON or MLIR. Most changes to
// single bytes get no further than the lexer.

#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <string>
#include <string_view>

using Random = std::minstd_rand;

static constexpr auto kEdgeValues =
    std::to_array<std::string_view>({"0",
                                     "1",
                                     "-1",
                                     "2",
                                     "3",
                                     "64",
                                     "128",
                                     "256",
                                     "576",
                                     "65536",
                                     "1048576",
                                     "2147483647",
                                     "2147483648",
                                     "4294967296",
                                     "4611686018427387904",
                                     "9223372036854775807",
                                     "9223372036854775808",
                                     "-9223372036854775808",
                                     "18446744073709551616",
                                     "0.5",
                                     "-0.0",
                                     "1.0e308",
                                     "1.0e999",
                                     "0x7FC00000",
                                     "NaN",
                                     "null",
                                     "true",
                                     "[]",
                                     "{}",
                                     "\"\"",
                                     "\"a b\"",
                                     "\"\\\"\"",
                                     "i0",
                                     "i1",
                                     "ui64",
                                     "index",
                                     "f16",
                                     "f80",
                                     "f128",
                                     "none",
                                     "?"});

namespace {
struct Span {
  size_t begin, size;
};
} // namespace

static bool isInWord(unsigned char c) {
  return std::isalnum(c) || c == '_' || c == '.' || c == '-';
}

/// The word or bracketed group that is at a random place, or next after it.
static Span pickTerm(std::string_view text, Random &random) {
  auto opens = [](char c) {
    return c == '[' || c == '{' || c == '<' || c == '(';
  };
  auto closes = [](char c) {
    return c == ']' || c == '}' || c == '>' || c == ')';
  };
  size_t begin = random() % text.size();
  while (begin + 1 < text.size() && !isInWord(text[begin]) &&
         !opens(text[begin]))
    ++begin;
  size_t end = begin + 1;
  if (opens(text[begin])) {
    for (int depth = 1; end < text.size() && depth > 0; ++end)
      depth += opens(text[end]) - closes(text[end]);
    return {begin, end - begin};
  }
  while (begin > 0 && isInWord(text[begin - 1]))
    --begin;
  while (end < text.size() && isInWord(text[end]))
    ++end;
  return {begin, end - begin};
}

/// Numbers are short, so a random place is seldom in one.
static Span pickNumber(std::string_view text, Random &random) {
  constexpr std::string_view kDigits = "0123456789";
  size_t begin = text.find_first_of(kDigits, random() % text.size());
  if (begin == std::string_view::npos)
    return pickTerm(text, random);
  while (begin > 0 && std::isdigit(static_cast<unsigned char>(text[begin - 1])))
    --begin;
  return {begin, std::min(text.find_first_not_of(kDigits, begin), text.size()) -
                     begin};
}

static void mutateTerm(std::string &text, Random &random) {
  Span term = random() % 3 ? pickTerm(text, random) : pickNumber(text, random);
  Span other = pickTerm(text, random);
  switch (random() % 4) {
  case 0:
    text.replace(term.begin, term.size, text.substr(other.begin, other.size));
    break;
  case 1:
    for (size_t copies = size_t{1} << random() % 7; copies > 0; --copies)
      text.insert(term.begin + term.size,
                  "," + text.substr(term.begin, term.size));
    break;
  default:
    text.replace(term.begin, term.size,
                 kEdgeValues[random() % kEdgeValues.size()]);
  }
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t capacity, unsigned seed) {
  Random random(seed);
  if (size == 0 || random() % 3 == 0)
    return LLVMFuzzerMutate(data, size, capacity);
  std::string text(data, size);
  mutateTerm(text, random);
  return text.size() > capacity ? size : text.copy(data, capacity);
}
// NOLINTEND(readability-identifier-naming)
