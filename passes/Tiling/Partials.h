#ifndef MLAC_PASSES_TILING_PARTIALS_H
#define MLAC_PASSES_TILING_PARTIALS_H

#include "passes/Tiling/Plan/Kernel.h"

namespace mlac {

/// The split-K workspace: it holds the partial states of rows whose keys
/// several teams divide, until they are merged. Each team has two slots, each
/// with a unit's rows; see Work/Work.h.
struct Partials {
  /// Where one of the state's feature vectors goes.
  struct Vectors {
    /// `[rows, width]`.
    mlir::Value elements;
    /// Null but for f16, whose range is small: `[rows, width / kWidthGranule]`.
    mlir::Value scales;
  };
  llvm::SmallVector<Vectors, 1> vectors;
  /// `[rows, the state's scalars]`.
  mlir::Value scalars;
  /// Which units are split: `[teams, SplitField]`. Null if none can be.
  mlir::Value splits;

  /// The matrices but `splits`, as `mla_tile.merge_splits` lists them.
  llvm::SmallVector<mlir::Value> listStates() const {
    llvm::SmallVector<mlir::Value> states;
    for (auto [elements, scales] : vectors)
      states.append({elements, scales});
    states.push_back(scalars);
    llvm::erase(states, mlir::Value());
    return states;
  }

  Partials passTo(Kernel &kernel) const {
    auto pass = [&](Vectors own) {
      return Vectors{kernel.receive(own.elements), kernel.receive(own.scales)};
    };
    return {llvm::map_to_vector<1>(vectors, pass), kernel.receive(scalars),
            kernel.receive(splits)};
  }
};

/// Of the launch that may have split rows, as i32; all 0 if there is none.
struct SplitSizes {
  mlir::Value teams, unitRows;
  /// Its units if they are few, and otherwise 0.
  mlir::Value fewUnits;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_PARTIALS_H
