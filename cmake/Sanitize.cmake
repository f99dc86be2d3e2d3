# Builds with AddressSanitizer and UndefinedBehaviorSanitizer. See docs/internals/fuzzing.md.

if(MLAC_FUZZ)
  set(MLAC_SANITIZE ON)
endif()

if(MLAC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  # The standard library's own checks see overruns that stay inside an object.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

if(MLAC_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
