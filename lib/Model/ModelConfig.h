// Reads the attention parameters in a model's config.json. See docs/models.md.

#ifndef MLAC_LIB_MODEL_MODELCONFIG_H
#define MLAC_LIB_MODEL_MODELCONFIG_H

#include "lib/Model/CacheDeclaration.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mlac::model {

struct Indexer {
  int64_t heads, width;
  /// How many tokens, blocks or pools it chooses.
  int64_t topK = 0;
  /// The tokens in a block, if it chooses those by their best token; else 0.
  int64_t block = 0;
  /// How many at the start and at the end it always chooses.
  int64_t first = 0, last = 0;
  /// The tokens that one of its keys stands for.
  int64_t pool = 1;
  /// Whether it also names the pool that a query leaves incomplete.
  bool hasTail = false;
  /// If one layer's blocks limit what later ones may choose, a block's tokens.
  int64_t candidateBlock = 0;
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
  /// Whether a token has one row for all heads, which dense prefill expands.
  bool isLatent = false;
  bool hasSink = false;
  std::optional<Indexer> indexer;
  /// The keys that a layer with a window sees; else 0.
  int64_t window = 0;
  /// Describes any layers that have only a window. There is at most one.
  std::vector<ModelConfig> windowLayers;
  /// Each field that says that the cache is quantised.
  std::vector<CacheDeclaration> cacheDeclarations;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_MODELCONFIG_H
