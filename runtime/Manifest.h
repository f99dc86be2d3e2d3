// A bundle's contents, as docs/bundles.md defines them.

#ifndef MLAC_RUNTIME_MANIFEST_H
#define MLAC_RUNTIME_MANIFEST_H

#include "runtime/Expression.h"

#include <array>
#include <string>
#include <string_view>

namespace mlac::runtime {

/// Major and minor.
using Version = std::pair<int, int>;

struct CodeObject {
  enum class Kind : uint8_t { Cubin, Ptx, Hsaco, Host, Simulated };
  static constexpr std::array<const char *, 5> kKindNames = {
      "cubin", "ptx", "hsaco", "host", "simulated"};

  std::string target;
  Kind kind;
  std::vector<std::string> features;
  std::string bytes;
  /// The least version of CUDA or ROCm that loads it.
  Version driver;

  const char *getKindName() const {
    return kKindNames[static_cast<size_t>(kind)];
  }
};

struct Operand {
  std::string name;
  /// Its `name` points into the string above.
  mlac_operand info;
  int64_t elementSize;
  /// Results only.
  std::vector<Expression> shape;

  bool isScalar() const { return info.rank == MLAC_SCALAR; }
};

struct Check {
  Expression condition;
  std::string message;
  std::vector<Expression> values;
  /// Such a check waits for the launch: inference has no results to read.
  bool readsResults;
};

struct Parameter {
  enum class Kind : uint8_t { Pointer, Integer, Scalar, Workspace, Trip };

  Kind kind;
  size_t operand;
  /// An integer, or an offset into the workspace.
  Expression integer;
};

/// What a `TensorMap` is made from.
struct MappedTensor {
  struct Axis {
    Expression size, stride;
    uint32_t box;
  };

  Parameter start;
  int64_t elementBytes;
  /// The last first.
  std::vector<Axis> axes;
};

struct LaunchStep {
  std::string kernel;
  Expression blocks;
  int threads;
  int sharedBytes;
  /// Whether it may start before the stream's previous kernel has ended.
  bool overlaps;
  std::vector<Parameter> parameters;
  std::vector<MappedTensor> tensorMaps;
};

/// Consecutive steps, which run `count` times.
struct Loop {
  Expression count;
  size_t begin, end;
};

struct Function {
  std::string name;
  const CodeObject *object;
  /// The arguments, then the results.
  std::vector<Operand> operands;
  size_t argumentCount;
  std::vector<Expression> values;
  std::vector<Check> checks;
  Expression workspace;
  std::vector<LaunchStep> steps;
  /// All steps are in one.
  std::vector<Loop> loops;

  std::span<const Operand> getArguments() const {
    return std::span(operands).first(argumentCount);
  }
  std::span<const Operand> getResults() const {
    return std::span(operands).subspan(argumentCount);
  }
};

/// Points into its own vectors, so it may be moved but not copied.
struct Manifest {
  Manifest() = default;
  Manifest(Manifest &&) = default;

  /// Of the container's format.
  uint32_t version = 0;
  std::vector<CodeObject> objects;
  std::vector<Function> functions;
};

/// Validates all of `json`, and divides `code` among its objects.
Manifest parseManifest(std::string_view json, std::string_view code);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_MANIFEST_H
