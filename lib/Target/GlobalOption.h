// Settings of a back end that LLVM offers only as command-line options. Those
// belong to the process, and so to a host that links mlac.

#ifndef MLAC_LIB_TARGET_GLOBALOPTION_H
#define MLAC_LIB_TARGET_GLOBALOPTION_H

#include "llvm/Support/CommandLine.h"

#include <mutex>
#include <utility>

namespace mlac {

/// A boolean option, which is on while any thread is in a `Scope` of it, and
/// then gets its value back.
class GlobalOption {
public:
  virtual ~GlobalOption() = default;

  class Scope {
  public:
    /// `option` may be null.
    explicit Scope(GlobalOption *option) : option(option) {
      if (option)
        option->enter();
    }
    Scope(const Scope &) = delete;
    ~Scope() {
      if (option)
        option->leave();
    }

  private:
    GlobalOption *option;
  };

private:
  virtual bool &getValue() const = 0;

  void enter() {
    std::scoped_lock lock(mutex);
    if (scopes++ == 0)
      original = std::exchange(getValue(), true);
  }
  void leave() {
    std::scoped_lock lock(mutex);
    if (--scopes == 0)
      getValue() = original;
  }

  std::mutex mutex;
  int scopes = 0;
  bool original = false;
};

/// `Opt` is the type that LLVM declares it with.
template <typename Opt>
class TypedGlobalOption final : public GlobalOption {
public:
  explicit TypedGlobalOption(llvm::StringRef name) : name(name) {}

private:
  bool &getValue() const override {
    return static_cast<Opt *>(llvm::cl::getRegisteredOptions().lookup(name))
        ->getValue();
  }

  llvm::StringRef name;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_GLOBALOPTION_H
