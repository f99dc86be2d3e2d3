// What a model's config.json says of its attention. See docs/models.md.

#ifndef MLAC_LIB_MODEL_MODELCONFIG_H
#define MLAC_LIB_MODEL_MODELCONFIG_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mlac::model {

struct Indexer {
  int64_t heads, width;
  /// How many tokens or blocks it chooses.
  int64_t chosen;
  /// If it chooses blocks: their size, and how many at each end it always
  /// takes.
  int64_t block = 0, first = 0, last = 0;
};

struct ModelConfig {
  enum class Kind : uint8_t {
    /// One latent row for each token, as in DeepSeek V3.
    Latent,
    /// A window and a compressed cache under one softmax, as in DeepSeek V4.
    Compressed,
    /// Grouped queries that attend to blocks, as in MiniMax M3.
    Blocks
  };

  /// `path` is the file, or the model's folder.
  static std::string findFile(llvm::StringRef path);
  /// Refuses a config that says something of attention or selection which is
  /// not understood, or which the model's kernels do not compute.
  static llvm::Expected<ModelConfig> read(llvm::StringRef path);

  /// Keeps one GPU's share of the heads. KV heads are repeated if too few.
  llvm::Error shard(int64_t gpus);
  /// One line.
  std::string describe() const;

  std::string name;
  Kind kind;
  /// Of the activations: "bf16" or "f16".
  std::string element;
  int64_t heads, kvHeads = 1;
  /// Of the cache's rows, as keys and as values.
  int64_t width, valueWidth;
  /// Of the keys and values of dense prefill; 0 if the model has none.
  int64_t prefillWidth = 0, prefillValueWidth = 0;
  double softmaxScale;
  std::optional<Indexer> indexer;
  /// The quoted name of a field that says that the cache is quantised, if any.
  std::string cacheQuantizationField;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_MODELCONFIG_H
