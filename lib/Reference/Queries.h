// Where an op's queries are: in which request, and at which position.

#ifndef MLAC_LIB_REFERENCE_QUERIES_H
#define MLAC_LIB_REFERENCE_QUERIES_H

#include "lib/Reference/Frame.h"

namespace mlac::reference {

/// A valid and visible entry of one part of a view.
struct Key {
  const Gather *part;
  Entry entry;
};

/// A *row* is a query's number across all requests.
class Queries {
public:
  /// Fails unless the KV heads divide the heads.
  static mlir::FailureOr<Queries> create(mla::ReaderOp op, const Frame &frame);

  int64_t getCount() const { return std::ssize(places); }
  /// None for a query in no request.
  std::optional<Selection> select(int64_t row, int64_t kvHead) const;
  int64_t getPosition(Selection selection) const;
  /// The positions of the keys that are visible.
  Stretch getVisible(Selection selection) const;
  /// In the view's order, with repeats.
  std::vector<Key> getKeys(int64_t row, int64_t kvHead) const;
  /// Of contracting `width` elements of each of those with each head.
  double countFlops(int64_t width) const;

  int64_t heads, kvHeads;

private:
  struct Place {
    int64_t request;
    /// Its number in the request, which has `queries`.
    int64_t query, queries;
  };

  Queries(mla::ReaderOp op, const Frame &frame);

  mutable mla::ReaderOp op;
  const Frame &frame;
  std::vector<std::optional<Place>> places;
};

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_QUERIES_H
