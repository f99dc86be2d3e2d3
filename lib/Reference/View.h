// What a `!mla.kv` value stands for.

#ifndef MLAC_LIB_REFERENCE_VIEW_H
#define MLAC_LIB_REFERENCE_VIEW_H

#include "lib/Reference/Storage.h"

namespace mlac::reference {

/// One query, and the KV head that it reads through.
struct Selection {
  int64_t request;
  /// The query's number across all requests.
  int64_t row;
  int64_t kvHead;
};

/// A valid entry of a view.
struct Entry {
  int64_t position;
  /// In the storage.
  int64_t row;
  /// Among the view's entries, valid or not.
  int64_t number;
};

/// From `begin` up to, but not including, `end`.
struct Stretch {
  int64_t begin, end;

  /// The stretch of `request` within 0 to `limit`.
  static Stretch between(const Tensor &offsets, int64_t request, int64_t limit);
  int64_t getSize() const { return end - begin; }
  bool contains(int64_t number) const {
    return number >= begin && number < end;
  }
};

/// One `mla.gather_kv`, with its operands' values.
struct Gather {
  /// The valid entries, in order and with repeats.
  std::vector<Entry> getEntries(Selection selection) const;
  /// Valid or not.
  int64_t countEntries(Selection selection) const {
    return getLength(selection) * blockSize;
  }
  int64_t getPosition(Selection selection, int64_t entry) const;
  /// The keys at whose end the request's queries are, by default.
  int64_t countKeys(Selection selection) const;
  /// The positions that all requests' stretches have room for, or one's table.
  int64_t getWholeCapacity() const {
    return countListed() * (table ? pageSize : 1);
  }
  std::optional<int64_t> findSlot(int64_t request, int64_t position) const;
  /// From `storage` or `values`.
  std::vector<double> readRow(const Storage &from, int64_t row) const;

  Storage storage;
  std::optional<Storage> values;
  /// Of the decoded rows.
  mlir::FloatType element;
  /// What multiplies the rows before they are rounded to that, and after.
  double innerScale = 1, tensorScale;
  int64_t pageSize, blockSize;
  /// The pages that one request can reach.
  int64_t pages;
  bool hasCachePerRequest, hasLengthPerQuery, isCumulative;
  std::optional<Tensor> indices, lengths, table, offsets;

private:
  int64_t countListed() const {
    return table ? table->getSizeFromEnd(1) : pages * pageSize;
  }
  Stretch getStretch(int64_t request) const;
  int64_t getCapacity(int64_t request) const;
  int64_t getLength(Selection selection) const;
};

/// The parts of a view, in order.
using View = llvm::SmallVector<Gather, 1>;

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_VIEW_H
