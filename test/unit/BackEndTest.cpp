#include "lib/Target/Target.h"
#include "test/unit/LoadedObject.h"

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
