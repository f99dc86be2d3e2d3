#include "lib/Reference/Adoption.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {

/// How far `value`, which rounds to `own`, must move to round to `proposed`.
static double measureShift(double value, const APFloat &own,
                           const APFloat &proposed) {
  if (!own.isFinite() || !proposed.isFinite())
    return own.isFinite() == proposed.isFinite() ? 0 : HUGE_VAL;
  double code = toDouble(proposed);
  if (code == toDouble(own))
    return 0;
  APFloat neighbour = proposed;
  neighbour.next(/*nextDown=*/value < code);
  return std::abs(value - (code + toDouble(neighbour)) / 2);
}

/// Whether shifts whose squares sum to `squares` are within a row's error.
template <typename Number>
static bool isWithin(double squares, ArrayRef<Number> row, Accuracy accuracy) {
  double magnitudes = 0;
  for (double value : row)
    magnitudes += std::isfinite(value) ? value * value : 0;
  return std::sqrt(squares) <= accuracy.getRowLimit() * std::sqrt(magnitudes);
}

void adoptRoundings(Tensor &own, const Tensor &proposal, int64_t first,
                    ArrayRef<double> values, Accuracy accuracy) {
  const llvm::fltSemantics &semantics =
      cast<FloatType>(own.getElementType()).getFloatSemantics();
  auto read = [&](const Tensor &tensor, int64_t offset) {
    return APFloat(semantics, APInt(APFloat::getSizeInBits(semantics),
                                    tensor.getBits(offset)));
  };
  double squares = 0;
  int64_t end = first;
  for (double value : values) {
    squares +=
        std::pow(measureShift(value, read(own, end), read(proposal, end)), 2);
    ++end;
  }
  if (isWithin(squares, values, accuracy))
    for (int64_t offset : llvm::seq(first, end))
      own.setBits(offset, proposal.getBits(offset));
}

namespace {

/// The elements of a row that share a scale, as one might encode them.
struct GroupEncoding {
  mla::SegmentAttr segment;
  int64_t group;
  std::optional<APFloat> scale;
  SmallVector<APFloat> codes;
  /// Of the shifts that the inputs need to give these codes.
  double squares = 0;
};

} // namespace

/// The scales that compiled code may have chosen for `members`.
static SmallVector<APFloat> listScales(mla::SegmentAttr segment,
                                       ArrayRef<float> members,
                                       std::optional<APFloat> proposed,
                                       Accuracy accuracy) {
  auto choose = [&](double factor) {
    return chooseScale(segment, llvm::map_to_vector(members, [&](float value) {
                         return float(value * factor);
                       }));
  };
  APFloat own = choose(1), low = choose(1 - accuracy.getElementLimit()),
          high = choose(1 + accuracy.getElementLimit());
  if (!proposed)
    return {own, low, high};
  if (proposed->bitwiseIsEqual(own) || (low <= *proposed && *proposed <= high))
    return {*proposed};
  return {};
}

/// Takes the codes from `proposed`, unless that is null.
static void fillCodes(GroupEncoding &encoding, const Storage *proposed,
                      int64_t row, ArrayRef<float> members) {
  mla::SegmentAttr segment = encoding.segment;
  auto factor = float(encoding.scale ? toDouble(*encoding.scale) : 1);
  double limit = segment.getLimit();
  int64_t column = encoding.group * std::ssize(members);
  for (float member : members) {
    double quotient = unscale(member, factor);
    APFloat own = roundSaturating(segment.getType(), quotient, limit);
    APFloat code = proposed ? proposed->readCode(row, segment, column++) : own;
    encoding.codes.push_back(code);
    if (code.bitwiseIsEqual(own))
      continue;
    bool isPossible = factor > 0 && std::isfinite(factor) &&
                      !(code.isFinite() && std::abs(toDouble(code)) > limit);
    encoding.squares +=
        isPossible ? std::pow(factor * measureShift(quotient, own, code), 2)
                   : HUGE_VAL;
  }
}

void adoptEncoding(Storage &own, const ProposedRows &proposal, int64_t row,
                   ArrayRef<float> values, Accuracy accuracy) {
  Storage proposed = own.withBuffers(proposal.bytes, proposal.scales);
  std::vector<GroupEncoding> groups;
  double squares = 0;
  ArrayRef<float> rest = values;
  for (mla::SegmentAttr segment : own.getFormat().getSegments()) {
    mla::ScaleAttr rule = segment.getScale();
    int64_t size = rule ? rule.getGroup() : segment.getWidth();
    for (int64_t group : llvm::seq(segment.getWidth() / size)) {
      ArrayRef<float> members = rest.take_front(size);
      rest = rest.drop_front(size);
      SmallVector<GroupEncoding, 3> candidates;
      if (!rule) {
        candidates.push_back({segment, group});
      } else {
        std::optional<APFloat> seen;
        if (rule.getApart() ? proposal.scales : proposal.bytes)
          seen = proposed.readStoredScale(row, rule, group);
        for (const APFloat &scale :
             listScales(segment, members, seen, accuracy))
          candidates.push_back({segment, group, scale});
      }
      if (candidates.empty())
        return;
      for (GroupEncoding &candidate : candidates)
        fillCodes(candidate, proposal.bytes ? &proposed : nullptr, row,
                  members);
      groups.push_back(
          *std::ranges::min_element(candidates, {}, &GroupEncoding::squares));
      squares += groups.back().squares;
    }
  }
  if (!isWithin(squares, values, accuracy))
    return;
  for (const GroupEncoding &encoding : groups) {
    if (encoding.scale)
      own.writeScale(row, encoding.segment.getScale(), encoding.group,
                     *encoding.scale);
    int64_t column = encoding.group * std::ssize(encoding.codes);
    for (const APFloat &code : encoding.codes)
      own.writeCode(row, encoding.segment, column++, code);
  }
}

} // namespace mlac::reference
