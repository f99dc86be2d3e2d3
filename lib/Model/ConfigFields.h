// Typed access to a config.json, which remembers the fields that were read.

#ifndef MLAC_LIB_MODEL_CONFIGFIELDS_H
#define MLAC_LIB_MODEL_CONFIGFIELDS_H

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/JSON.h"

namespace mlac::model {

/// The fields of one config that have been read, and the errors found so far.
struct ReadState {
  llvm::DenseSet<const llvm::json::Value *> understood;
  std::vector<std::string> errors;
};

/// Null, `[]` and `{}` are how configs leave a field out.
bool isAbsent(const llvm::json::Value &value);

/// A JSON object's fields. A required field that is missing or wrong adds an
/// error, and reads as 1.
class Fields {
public:
  Fields(const llvm::json::Object &object, std::string path, ReadState &state)
      : object(object), path(std::move(path)), state(state) {}

  bool has(llvm::StringRef key) const { return find(key); }
  /// Null if the field is absent. This does not mark the field as read.
  const llvm::json::Value *find(llvm::StringRef key) const;
  /// The field's full path, in quotes.
  std::string getName(const llvm::Twine &key) const;

  /// A nested object. This does not mark its fields as read.
  std::optional<Fields> getSection(llvm::StringRef key) const;
  /// The same for one whose key is `number`, with any zeros before it.
  std::optional<Fields> getNumberedSection(size_t number) const;
  bool equals(const Fields &other) const { return object == other.object; }
  int64_t getCount(llvm::StringRef key, int64_t least = 1,
                   int64_t most = 1 << 20) const;
  double getNumberOr(llvm::StringRef key, double absent) const;
  /// Empty if the field is absent.
  llvm::StringRef getText(llvm::StringRef key) const;
  /// A field plus `more`, as the width of a row.
  int64_t getWidth(llvm::StringRef key, int64_t more = 0) const;

  /// Accepts any value of these fields.
  void allow(llvm::ArrayRef<llvm::StringRef> keys) const;
  /// Accepts the fields that have the same value in `other`.
  void allowCopiesOf(const Fields &other, bool onlyIfRead = false) const;
  /// If the field is there, it must be one of `values`.
  void expect(llvm::StringRef key,
              llvm::ArrayRef<llvm::json::Value> values) const;
  /// Likewise for each entry of a list.
  void expectEach(llvm::StringRef key,
                  llvm::ArrayRef<llvm::json::Value> values) const;

  /// Adds an error, such as "'key' is missing".
  void refuse(const llvm::Twine &key, const llvm::Twine &reason) const;

private:
  const llvm::json::Value *read(llvm::StringRef key) const;
  void refuseValue(const llvm::Twine &key, const llvm::Twine &expected,
                   const llvm::json::Value *found) const;
  bool expectValue(const llvm::Twine &key, const llvm::json::Value &found,
                   llvm::ArrayRef<llvm::json::Value> values) const;

  const llvm::json::Object &object;
  std::string path;
  ReadState &state;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_CONFIGFIELDS_H
