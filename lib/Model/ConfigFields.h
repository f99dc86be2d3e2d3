// Typed access to a config.json, which remembers the fields that were read.

#ifndef MLAC_LIB_MODEL_CONFIGFIELDS_H
#define MLAC_LIB_MODEL_CONFIGFIELDS_H

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/JSON.h"

namespace mlac::model {

/// What has come of reading one config.
struct Reading {
  llvm::DenseSet<const llvm::json::Value *> understood;
  std::vector<std::string> faults;
};

/// Null, `[]` and `{}` are how configs leave a field out.
bool isAbsent(const llvm::json::Value &value);

/// An object's fields. One that is missing or wrong adds a fault, and reads as
/// 1.
class Fields {
public:
  Fields(const llvm::json::Object &object, std::string path, Reading &reading)
      : object(object), path(std::move(path)), reading(reading) {}

  bool has(llvm::StringRef key) const { return find(key); }
  /// Null if it is absent. Unlike all below, this does not count as reading it.
  const llvm::json::Value *find(llvm::StringRef key) const;
  /// With its sections, in quotes.
  std::string getName(const llvm::Twine &key) const;

  /// Its own fields are still to be read.
  std::optional<Fields> getSection(llvm::StringRef key) const;
  int64_t getCount(llvm::StringRef key, int64_t least = 1,
                   int64_t most = 1 << 20) const;
  double getNumberOr(llvm::StringRef key, double absent) const;
  /// Empty if it is absent.
  llvm::StringRef getText(llvm::StringRef key) const;
  /// The sum of some fields, as the width of a row.
  int64_t getWidth(llvm::ArrayRef<llvm::StringRef> keys) const;

  /// Accepts any value of these.
  void allow(llvm::ArrayRef<llvm::StringRef> keys) const;
  /// Accepts the fields that have the same value in `other`.
  void allowCopiesOf(const Fields &other) const;
  /// If the field is there, it must be one of `values`.
  void expect(llvm::StringRef key,
              llvm::ArrayRef<llvm::json::Value> values) const;
  /// Likewise for each entry of a list.
  void expectEach(llvm::StringRef key,
                  llvm::ArrayRef<llvm::json::Value> values) const;

  /// Adds a fault, such as "'key' is missing".
  void refuse(const llvm::Twine &key, const llvm::Twine &reason) const;

private:
  const llvm::json::Value *read(llvm::StringRef key) const;
  void refuseValue(const llvm::Twine &key, const llvm::Twine &expected,
                   const llvm::json::Value *found) const;
  bool expectValue(const llvm::Twine &key, const llvm::json::Value &found,
                   llvm::ArrayRef<llvm::json::Value> values) const;

  const llvm::json::Object &object;
  std::string path;
  Reading &reading;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_CONFIGFIELDS_H
