// Text in aligned columns.

#ifndef MLAC_LIB_SUPPORT_TABLE_H
#define MLAC_LIB_SUPPORT_TABLE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

namespace mlac {

using TableRow = std::vector<std::string>;

inline void printTable(llvm::ArrayRef<TableRow> rows, llvm::raw_ostream &os) {
  llvm::SmallVector<size_t> widths(rows.front().size());
  for (const TableRow &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  for (const TableRow &row : rows) {
    for (auto [width, cell] : llvm::zip(widths, llvm::drop_end(row)))
      os << llvm::left_justify(cell, width + 2);
    os << row.back() << "\n";
  }
}

} // namespace mlac

#endif // MLAC_LIB_SUPPORT_TABLE_H
