// A loaded function, and where in a Python call each of its operands is.

#ifndef MLAC_PYTHON_NATIVE_BINDING_H
#define MLAC_PYTHON_NATIVE_BINDING_H

#include "mlac/runtime.h"
#include "python/native/Objects.h"

#include <span>
#include <vector>

namespace mlac::python {

inline constexpr size_t kMaxArguments = 64;

/// Serves calls whose tensors have the types, ranks and devices that its
/// `Launcher`, of mlac/_launcher.py, has checked.
class Binding {
public:
  explicit Binding(Reference owner);

  /// Returns a tuple of the results.
  Reference launch(std::span<const Given> given, PyObject *workspace) const;

private:
  struct Slot {
    const mlac_operand *operand;
    /// In the call; -1 for a result to allocate, of this type and rank.
    int position, rank;
    Reference type;
    /// The caller's axis for each of the operand's, or -1 for one of size 1.
    std::vector<int> axes;
  };

  mlac_value view(const Slot &slot, const Given &given) const;
  mlac_value readNumber(const Slot &slot, PyObject *number) const;
  static Reference allocate(const Slot &slot, PyObject *allocator,
                            mlac_value &result);
  /// Describes the results that follow the arguments, and gives the bytes of
  /// workspace.
  size_t infer(std::span<mlac_value> operands) const;
  void markWritten(std::span<const Given> given) const;
  void check(mlac_status status) const;
  /// Has the launcher say what is wrong.
  [[noreturn]] void reject(const Slot &slot, PyObject *object) const;

  Reference launcher, getAllocator, getWorkspace, byteType;
  const mlac_callable *callable;
  mlac_device device;
  size_t argumentCount;
  /// The arguments, and then the results.
  std::vector<Slot> slots;
  /// The positions of the caller's tensors that a launch writes.
  std::vector<int> written;
  /// What `infer` last gave, since a model's layers repeat a call's sizes.
  mutable std::vector<mlac_value> inferred;
  mutable size_t inferredBytes = 0;
  mutable int32_t inferredLimit = 0;
};

} // namespace mlac::python

#endif // MLAC_PYTHON_NATIVE_BINDING_H
