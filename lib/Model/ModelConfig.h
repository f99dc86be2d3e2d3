// Reads the attention parameters in a model's config.json. See docs/models.md.

#ifndef MLAC_LIB_MODEL_MODELCONFIG_H
#define MLAC_LIB_MODEL_MODELCONFIG_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mlac::model {

struct Indexer {
  int64_t heads, width;
  /// How many tokens or blocks it chooses.
  int64_t topK;
  /// The tokens in a block, or 0 if it chooses single tokens.
  int64_t block = 0;
  /// How many blocks at the start and at the end it always chooses.
  int64_t firstBlocks = 0, lastBlocks = 0;
};

struct ModelConfig {
  /// Returns the config's path, given that path or the model's folder.
  static std::string findFile(llvm::StringRef path);
  /// Refuses a config that says something of attention or selection which is
  /// not understood, or which the model's kernels do not compute.
  static llvm::Expected<ModelConfig> read(llvm::StringRef path);

  /// Keeps one GPU's share of the heads. KV heads are repeated if too few.
  llvm::Error shard(int64_t gpus);
  /// Summarises the config in one line.
  std::string describe() const;
  bool hasBlockIndexer() const { return indexer && indexer->block; }

  std::string name;
  /// The definition in models/ that lists the model's kernels.
  std::string layer;
  /// The activations' type: "bf16" or "f16".
  std::string dtype;
  int64_t heads, kvHeads = 1;
  /// The width of the cache's rows as keys, and as values.
  int64_t width, valueWidth;
  /// The same two for dense prefill; 0 if the model has no dense prefill.
  int64_t prefillWidth = 0, prefillValueWidth = 0;
  double softmaxScale;
  std::optional<Indexer> indexer;
  /// The quoted name of a field that says that the cache is quantised, if any.
  std::string cacheQuantizationField;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_MODELCONFIG_H
