#include "dialect/Tile/Syntax.h"
#include "dialect/Tile/Tile.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace mlac::tile {

// Far beyond what fits any chip; they bound the compiler's own work.
constexpr int64_t kMaxLead = 8, kMaxDepth = 16, kMaxTile = 256, kMaxCopies = 8,
                  kMaxWarps = 32, kMaxResident = 64, kMaxCluster = 8;

using ErrorFn = function_ref<InFlightDiagnostic()>;

static LogicalResult verifyRange(ErrorFn emitError, StringRef field,
                                 int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most)
    return success();
  return emitError() << "expects '" << field << "' to be from " << least
                     << " to " << most << ", but found " << value;
}

static LogicalResult verifyPowerOfTwo(ErrorFn emitError, StringRef field,
                                      int64_t value, int64_t most) {
  if (value > 0 && value <= most && llvm::isPowerOf2_64(value))
    return success();
  return emitError() << "expects '" << field << "' to be a power of two up to "
                     << most << ", but found " << value;
}

static ParseResult parseElement(AsmParser &parser, StringAttr &name) {
  std::string text;
  if (parser.parseKeywordOrString(&text))
    return failure();
  name = parser.getBuilder().getStringAttr(text);
  return success();
}

static ParseResult parseElement(AsmParser &parser, RoleAttr &role) {
  return parser.parseCustomAttributeWithFallback(role);
}

static ParseResult parseElement(AsmParser &parser, StepAttr &step) {
  auto has = [&](StringRef word) {
    return succeeded(parser.parseOptionalKeyword(word));
  };
  SMLoc loc = parser.getCurrentLocation();
  bool await = has("await");
  std::string pattern;
  int64_t lead = 0;
  std::optional<int64_t> depth;
  if (parser.parseKeywordOrString(&pattern) ||
      (has("lead") && parser.parseInteger(lead)) ||
      (has("depth") && parser.parseInteger(depth.emplace())))
    return failure();
  bool isIn = has("in"), inBoxes = isIn && has("boxes");
  bool inRegisters = isIn && !inBoxes;
  if (inRegisters && parser.parseKeyword("registers", " or 'boxes'"))
    return failure();
  FailureOr<SmallVector<StringAttr>> to =
      has("to") ? parseList<StringAttr>(parser) : SmallVector<StringAttr>();
  if (failed(to))
    return failure();
  step = parser.getChecked<StepAttr>(loc, parser.getContext(),
                                     StringRef(pattern), await, lead, depth,
                                     inRegisters, inBoxes, ArrayRef(*to));
  return success(step != nullptr);
}

template <typename T>
FailureOr<SmallVector<T>> parseList(AsmParser &parser) {
  SmallVector<T> list;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseElement(parser, list.emplace_back());
      }))
    return failure();
  return list;
}

template FailureOr<SmallVector<StringAttr>> parseList(AsmParser &);
template FailureOr<SmallVector<RoleAttr>> parseList(AsmParser &);
template FailureOr<SmallVector<StepAttr>> parseList(AsmParser &);

void printList(AsmPrinter &printer, ArrayRef<StringAttr> names) {
  printer << "[";
  llvm::interleaveComma(names, printer, [&](StringAttr name) {
    printer.printKeywordOrString(name);
  });
  printer << "]";
}

void printList(AsmPrinter &printer, ArrayRef<RoleAttr> roles) {
  printer << "[";
  printer.printStrippedAttrOrType(roles);
  printer << "]";
}

static void printStep(AsmPrinter &printer, StepAttr step) {
  if (step.getAwait())
    printer << "await ";
  // Bare, it would read as the keyword.
  if (step.getPattern() == "await")
    printer.printString(step.getPattern());
  else
    printer.printKeywordOrString(step.getPattern());
  if (step.getLead() != 0)
    printer << " lead " << step.getLead();
  if (std::optional<int64_t> depth = step.getDepth())
    printer << " depth " << *depth;
  if (step.getInRegisters())
    printer << " in registers";
  if (step.getInBoxes())
    printer << " in boxes";
  if (!step.getTo().empty()) {
    printer << " to ";
    printList(printer, step.getTo());
  }
}

void printList(AsmPrinter &printer, ArrayRef<StepAttr> steps) {
  printer << "[";
  llvm::interleaveComma(steps, printer,
                        [&](StepAttr step) { printStep(printer, step); });
  printer << "]";
}

Attribute StepAttr::parse(AsmParser &parser, Type) {
  StepAttr step;
  if (parser.parseLess() || parseElement(parser, step) || parser.parseGreater())
    return {};
  return step;
}

void StepAttr::print(AsmPrinter &printer) const {
  printer << "<";
  printStep(printer, *this);
  printer << ">";
}

LogicalResult StepAttr::verify(ErrorFn emitError, StringRef, bool await,
                               int64_t lead, std::optional<int64_t> depth,
                               bool inRegisters, bool inBoxes,
                               ArrayRef<StringAttr> to) {
  if (await && (depth || inRegisters || inBoxes || !to.empty()))
    return emitError() << "expects an 'await' step to have only a lead";
  return failure(
      failed(verifyRange(emitError, "lead", lead, 0, kMaxLead)) ||
      failed(verifyRange(emitError, "depth", depth.value_or(1), 1, kMaxDepth)));
}

LogicalResult RoleAttr::verify(ErrorFn emitError, StringRef, int64_t warps,
                               std::optional<int64_t>,
                               ArrayRef<StepAttr> steps) {
  if (steps.empty())
    return emitError() << "expects a role to have a step";
  return verifyPowerOfTwo(emitError, "warps", warps, kMaxWarps);
}

LogicalResult VariantAttr::verify(ErrorFn emitError, StringRef,
                                  std::optional<int64_t> maxHeads,
                                  std::optional<int64_t> maxQueries,
                                  ScheduleAttr schedule) {
  return failure(failed(schedule.verifyComplete(emitError)) ||
                 failed(verifyRange(emitError, "max_heads",
                                    maxHeads.value_or(1), 1, kMaxTile)) ||
                 failed(verifyRange(emitError, "max_queries",
                                    maxQueries.value_or(1), 1, kMaxTile)));
}

LogicalResult ScheduleAttr::verifyComplete(ErrorFn emitError) const {
  if (getHeads() == 0 || getTokens() == 0)
    return emitError() << "expects the schedule to have 'heads' and 'tokens'";
  return success();
}

bool ScheduleAttr::hasStep(StringRef word) const {
  return llvm::any_of(getRoles(), [&](RoleAttr role) {
    return llvm::any_of(role.getSteps(), [&](StepAttr step) {
      return step.getPattern().split('.').first == word;
    });
  });
}

constexpr int64_t kMaxSplits = 256;
/// More would let one key outweigh all before it while its weight is rounded.
constexpr int64_t kMaxSlack = 4;

LogicalResult ScheduleAttr::verify(
    ErrorFn emitError, int64_t heads, int64_t tokens,
    // NOLINTNEXTLINE(readability-identifier-naming): TableGen's name for it.
    std::optional<int64_t> queries, std::optional<int64_t> max_union,
    std::optional<int64_t> resident, std::optional<int64_t> cluster,
    ArrayRef<StringAttr> share, Type partials, std::optional<int64_t> splits,
    std::optional<int64_t> slack, std::optional<Factors>,
    ArrayRef<StringAttr> split, ArrayRef<StringAttr> unroll,
    ArrayRef<StringAttr>, ArrayRef<StringAttr>, ArrayRef<StringAttr>,
    ArrayRef<RoleAttr> roles) {
  // A preset's lists may give these two.
  heads = heads ? heads : kMaxTile;
  tokens = tokens ? tokens : kMaxTile;
  if (failed(verifyPowerOfTwo(emitError, "heads", heads, kMaxTile)) ||
      failed(verifyPowerOfTwo(emitError, "tokens", tokens, kMaxTile)) ||
      failed(
          verifyPowerOfTwo(emitError, "queries", queries.value_or(1), heads)) ||
      failed(
          verifyRange(emitError, "max_union", max_union.value_or(1), 1, 100)) ||
      failed(verifyRange(emitError, "resident", resident.value_or(1), 1,
                         kMaxResident)) ||
      failed(verifyPowerOfTwo(emitError, "cluster", cluster.value_or(1),
                              kMaxCluster)) ||
      failed(verifyRange(emitError, "splits", splits.value_or(1), 1,
                         kMaxSplits)) ||
      failed(verifyRange(emitError, "slack", slack.value_or(1), 1, kMaxSlack)))
    return failure();
  if (share.empty() != (cluster.value_or(1) == 1))
    return emitError() << "expects both a 'cluster' of several blocks and "
                          "stages for it to 'share', or neither";
  if (partials && !isa<Float32Type, Float16Type, BFloat16Type>(partials))
    return emitError()
           << "expects 'partials' to be f32, f16 or bf16, but found "
           << partials;
  if (std::max(split.size(), unroll.size()) > kMaxCopies)
    return emitError() << "expects at most " << kMaxCopies
                       << " parts, and as many copies";

  llvm::StringSet<> suffixes, names;
  for (StringRef suffix : llvm::concat<const StringAttr>(split, unroll))
    if (suffix.empty() || suffix.contains('.') ||
        !suffixes.insert(suffix).second)
      return emitError() << "expects each part and copy to have its own "
                            "one-word name, but found '"
                         << suffix << "'";
  for (RoleAttr role : roles)
    if (!names.insert(role.getName()).second)
      return emitError() << "has two roles named '" << role.getName() << "'";
  return success();
}

} // namespace mlac::tile
