#include "lib/Instrument/PtxParser.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace mlac::sim {
namespace {

constexpr StringRef kSpace = " \t\r\n";

StringRef takeWord(StringRef &text) {
  auto [word, rest] = getToken(text, kSpace);
  text = rest.ltrim();
  return word;
}

PtxStatement::Operand takeOperand(StringRef &text) {
  PtxStatement::Operand operand{.isAddress = text.starts_with("[")};
  size_t end = 0;
  if (operand.isAddress || text.starts_with("{"))
    end = text.find_first_of("]}");
  end = text.find(',', end);
  SplitString(text.take_front(end), operand.terms, "[]{}+|, \t\r\n");
  text = text.substr(end).ltrim(',').ltrim();
  return operand;
}

/// A statement or a label, which is kept as an opcode that ends in a colon.
PtxStatement takeStatement(StringRef &text) {
  PtxStatement statement;
  if (getToken(text, kSpace).first.ends_with(":")) {
    statement.opcode = takeWord(text);
    return statement;
  }
  StringRef line;
  std::tie(line, text) = text.split(';');
  if (line.consume_front("@"))
    statement.guard = takeWord(line);
  statement.opcode = takeWord(line);
  if (statement.opcode == ".reg")
    statement.operands.push_back({{takeWord(line)}});
  while (!line.empty())
    statement.operands.push_back(takeOperand(line));
  return statement;
}

bool isLabel(const PtxStatement &statement) {
  return statement.opcode.ends_with(":");
}

StringRef getFirstTerm(const PtxStatement &statement) {
  if (statement.operands.empty() || statement.operands[0].terms.empty())
    return {};
  return statement.operands[0].terms[0];
}

bool isBranch(const PtxStatement &branch, StringRef guard,
              const PtxStatement &label) {
  return (branch.opcode == "bra" || branch.opcode == "bra.uni") &&
         branch.guard == guard && isLabel(label) &&
         getFirstTerm(branch) == label.opcode.drop_back();
}

/// The length of the loop that `code` starts with, or 0. It is one of
///   L: op p, ...; @!p bra L;
///   L: op p, ...; @p bra D; bra L; D:
size_t matchRetryLoop(ArrayRef<PtxStatement> code) {
  if (code.size() < 3 || !code[1].guard.empty())
    return 0;
  StringRef predicate = getFirstTerm(code[1]);
  if (isBranch(code[2], ("!" + predicate).str(), code[0]))
    return 3;
  if (code.size() >= 5 && isBranch(code[2], predicate, code[4]) &&
      isBranch(code[3], "", code[0]))
    return 5;
  return 0;
}

} // namespace

std::optional<SmallVector<PtxStatement, 4>> parsePtx(StringRef text) {
  SmallVector<PtxStatement, 4> code;
  while (!(text = text.ltrim("{} \t\r\n")).empty())
    code.push_back(takeStatement(text));

  SmallVector<PtxStatement, 4> statements;
  for (ArrayRef<PtxStatement> rest = code; !rest.empty();) {
    size_t length = matchRetryLoop(rest);
    if (!length && isLabel(rest[0]))
      return std::nullopt;
    statements.push_back(rest[length ? 1 : 0]);
    statements.back().repeats = length != 0;
    rest = rest.drop_front(length ? length : 1);
  }
  return statements;
}

} // namespace mlac::sim
