#include "lib/Target/Target.h"
#include "lib/Target/Tools.h"
#include "test/unit/LoadedObject.h"

#include "llvm/Support/CommandLine.h"
#include "gmock/gmock.h"

using namespace llvm;

TEST(BackEnd, ReturnsErrorsOfAGpusBackEnd) {
  LLVMContext context;
  std::unique_ptr<Module> module = mlac::test::parseIR(R"(
    define amdgpu_kernel void @f() {
      call void asm sideeffect "nonsense", ""()
      ret void
    })",
                                                       context);
  const mlac::Target &target = cantFail(mlac::Target::lookup("gfx942"));
  cantFail(target.optimize(*module));
  EXPECT_THAT(toString(target.emitObject(*module).takeError()),
              testing::HasSubstr("cannot generate code for gfx942: <inline "
                                 "asm>:1:2: invalid instruction"));
}

/// The options that were given, and the values of those that mlac's code needs.
static auto describeOptions() {
  std::map<std::string, int> occurrences;
  auto &options = cl::getRegisteredOptions();
  for (auto [name, option] : options)
    if (int count = option->getNumOccurrences())
      occurrences[name.str()] = count;
  return std::tuple(
      occurrences,
      static_cast<cl::opt<bool> *>(options["nvptx-short-ptr"])->getValue(),
      static_cast<cl::opt<bool, true> *>(options["amdgpu-mfma-vgpr-form"])
          ->getValue());
}

TEST(BackEnd, LeavesTheHostsOptionsAsTheyWere) {
  static cl::opt<int> own("of-the-host");
  mlac::initializeBackEnds();
  for (std::vector arguments :
       {std::vector{"host", "-of-the-host=7"},
        {"host", "-of-the-host=7", "-nvptx-short-ptr=false",
         "-amdgpu-mfma-vgpr-form"},
        {"host", "-of-the-host=7", "-nvptx-short-ptr"}}) {
    cl::ResetAllOptionOccurrences();
    ASSERT_TRUE(
        cl::ParseCommandLineOptions(arguments.size(), arguments.data()));
    auto before = describeOptions();
    for (const mlac::Target *target : mlac::Target::getAll()) {
      LLVMContext context;
      auto module =
          mlac::test::parseIR("define void @f(i32, i32) { ret void }", context);
      cantFail(target->optimize(*module));
      cantFail(target->emitPortable(*module));
      if (target->getFlavor() == mlac::Target::NVVM)
        EXPECT_EQ(module->getDataLayout().getPointerSizeInBits(3), 32U);
      EXPECT_EQ(describeOptions(), before) << target->getName().str();
      EXPECT_EQ(own, 7);
    }
  }
}
