#include "dialect/MLA/Scores.h"
#include "lib/Reference/Frame.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

/// Compares as a score ranks.
struct Rank {
  enum Tier : uint8_t { Hidden, NotANumber, Number, Forced } tier;
  double score;

  auto operator<=>(const Rank &) const = default;
};

class TopK {
public:
  TopK(mla::TopKOp op, Frame &frame)
      : op(op), frame(frame), shape(frame.getShape(op.getScores())),
        columns(shape.pop_back_val()),
        k(op.getK() ? frame.getInteger(op.getK())
                    : op.getType().getShape().back() - op.getTail()),
        width(k + op.getTail()) {}

  LogicalResult run();

private:
  /// The row's place among those of a tensor that has `rank` of their axes.
  int64_t narrow(int64_t row, int64_t rank) const {
    return row / ShapedType::getNumElements(ArrayRef(shape).drop_front(rank));
  }
  int64_t getOwn(Value tensor, int64_t row, int64_t absent) const {
    std::optional<Tensor> found = frame.findTensor(tensor);
    return found ? found->getIndex(narrow(row, found->getRank())) : absent;
  }
  const ScoreOrigin &getOrigin(int64_t row) const {
    return frame.scoreOrigins.at(op.getScores())[row / shape.back()];
  }
  Stretch getWindow(int64_t row);
  std::vector<Rank> readRanks(const Tensor &scores, int64_t stored,
                              Stretch window);
  int64_t findSlot(int64_t row, int64_t position);
  int64_t map(int64_t row, int64_t position);
  std::vector<int64_t> choose(int64_t row, ArrayRef<Rank> ranks);
  std::optional<std::vector<int64_t>> adopt(int64_t row, ArrayRef<Rank> ranks,
                                            Rank least, size_t count);
  void write(int64_t row, ArrayRef<int64_t> chosen);

  mutable mla::TopKOp op;
  Frame &frame;
  /// Of the rows.
  Shape shape;
  /// `width` is the result's.
  int64_t columns, k, width;
};

} // namespace

Stretch TopK::getWindow(int64_t row) {
  int64_t given = getOwn(op.getStarts(), row, 0);
  int64_t start = std::clamp<int64_t>(given, 0, columns);
  return {start, op.getLengths()
                     ? std::clamp(given + getOwn(op.getLengths(), row, 0),
                                  start, columns)
                     : columns};
}

std::vector<Rank> TopK::readRanks(const Tensor &scores, int64_t stored,
                                  Stretch window) {
  std::vector<Rank> ranks;
  int64_t first = window.getSize(), end = 0;
  for (int64_t position : llvm::seq(window.getSize())) {
    double score = scores.getFloat(stored * columns + window.begin + position);
    if (score == -HUGE_VAL && !op.getKeepHidden()) {
      ranks.push_back({Rank::Hidden, 0});
      continue;
    }
    ranks.push_back(std::isnan(score) ? Rank{Rank::NotANumber, 0}
                                      : Rank{Rank::Number, score});
    first = std::min(first, position);
    end = position + 1;
  }
  for (int64_t position = first; position < end; ++position)
    if (ranks[position].tier != Rank::Hidden &&
        (position < first + op.getFirst() || position >= end - op.getLast()))
      ranks[position] = {Rank::Forced, 0};
  return ranks;
}

int64_t TopK::findSlot(int64_t row, int64_t position) {
  Value scores = op.getScores();
  Value view = mla::ScoreOutput::of(scores.getDefiningOp())->op.getView();
  const Gather &gather = frame.getView(view).front();
  const ScoreOrigin &origin = getOrigin(row);
  Selection selection{origin.request, row / shape.back(), row % shape.back()};
  int64_t entry = origin.entry + getWindow(row).begin + position;
  if (entry >= gather.countEntries(selection))
    return -1;
  // A request that has a cache of its own numbers its slots from 0.
  int64_t request = gather.hasCachePerRequest ? 0 : origin.request;
  return gather.findSlot(request, gather.getPosition(selection, entry))
      .value_or(-1);
}

int64_t TopK::map(int64_t row, int64_t position) {
  if (op.getSlots())
    return findSlot(row, position);
  std::optional<Tensor> table = frame.findTensor(op.getTable());
  if (!table)
    return position;
  int64_t size = frame.getInteger(op.getPageSize()),
          pages = table->getSizeFromEnd(1);
  if (size <= 0 || position / size >= pages)
    return -1;
  int64_t page = table->getIndex(narrow(row, table->getRank() - 1) * pages +
                                 position / size);
  int64_t slot = page * size + position % size;
  return page < 0 || slot > INT32_MAX ? -1 : slot;
}

/// The proposed choice, if it would be right for scores that differ by no more
/// than computing them may make them. `least` ranks last of the `count` best.
std::optional<std::vector<int64_t>>
TopK::adopt(int64_t row, ArrayRef<Rank> ranks, Rank least, size_t count) {
  std::optional<Tensor> proposal = frame.findProposal(op);
  Accuracy accuracy = frame.accuracies.lookup(op.getScores());
  if (!proposal || accuracy.isExact())
    return std::nullopt;
  double squares = 0;
  for (Rank own : ranks)
    squares += std::isfinite(own.score) ? own.score * own.score : 0;
  double typical = std::sqrt(squares / double(ranks.size()));
  // An error of rounding grows with the score, and is not spread over the row.
  double slack = accuracy.source < ErrorSource::Rounding
                     ? accuracy.getRowLimit() * typical
                     : accuracy.getElementLimit() *
                           std::max(typical, std::abs(least.score));

  std::vector<int64_t> chosen;
  for (auto [position, own] : llvm::enumerate(ranks)) {
    bool isClose = own.tier == least.tier && own.tier == Rank::Number &&
                   std::abs(own.score - least.score) <= slack;
    bool isProposed = chosen.size() < count &&
                      proposal->getIndex(row * width + std::ssize(chosen)) ==
                          map(row, int64_t(position));
    if (isClose ? isProposed : own >= least)
      chosen.push_back(int64_t(position));
  }
  return chosen.size() == count ? std::optional(chosen) : std::nullopt;
}

std::vector<int64_t> TopK::choose(int64_t row, ArrayRef<Rank> ranks) {
  std::vector<int64_t> chosen(ranks.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  llvm::erase_if(chosen, [&](int64_t position) {
    return ranks[position].tier == Rank::Hidden;
  });
  llvm::sort(chosen, [&](int64_t a, int64_t b) {
    return std::pair(ranks[a], b) > std::pair(ranks[b], a);
  });
  chosen.resize(std::min(k, std::ssize(chosen)));
  if (chosen.empty())
    return chosen;
  Rank least = ranks[chosen.back()];
  llvm::sort(chosen);
  return adopt(row, ranks, least, chosen.size()).value_or(chosen);
}

void TopK::write(int64_t row, ArrayRef<int64_t> chosen) {
  Tensor &indices = frame.tensors.at(op);
  SmallVector<int64_t> named(chosen);
  if (op.getTail() && getOrigin(row).tail)
    named.push_back(*getOrigin(row).tail);
  for (int64_t index : llvm::seq(width))
    indices.setInteger(row * width + index,
                       index < std::ssize(named) ? map(row, named[index]) : -1);
}

LogicalResult TopK::run() {
  int64_t rank = frame.sampling.getRowRank(op);
  int64_t groups = ShapedType::getNumElements(ArrayRef(shape).drop_front(rank));
  int64_t count = ShapedType::getNumElements(ArrayRef(shape).take_front(rank));
  std::vector<int64_t> queries = frame.selectRows(op, count);
  Shape whole = shape;
  whole.push_back(width);
  if (failed(frame.addTensor(op, whole)))
    return failure();

  // The other rows get as many positions, for counting operations.
  for (int64_t row : llvm::seq(count * groups))
    write(row,
          llvm::to_vector(llvm::seq(std::min(k, getWindow(row).getSize()))));
  std::optional<Tensor> rounded = frame.findTensor(op.getScores());
  const Result *computed =
      rounded ? nullptr : &frame.results.at(op.getScores());
  for (int64_t query : queries) {
    int64_t place = computed ? computed->findRow(query) : query;
    for (int64_t group : llvm::seq(groups)) {
      int64_t row = query * groups + group;
      write(row,
            choose(row, readRanks(computed ? computed->values : *rounded,
                                  place * groups + group, getWindow(row))));
    }
  }
  frame.computedRows[op] = std::move(queries);
  return success();
}

LogicalResult evaluate(mla::TopKOp op, Frame &frame) {
  if (failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  return TopK(op, frame).run();
}

} // namespace mlac::reference
