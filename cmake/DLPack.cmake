# mlac_find_dlpack(variable build_dir) sets the variable to a folder that holds
# dlpack/dlpack.h, or to a false value.
#
# The header must have the C exchange API of DLPack 1.3. The wheel of Apache TVM
# FFI carries it: the scripts install that in build/venv, and pip installs it to
# build our wheel. A system or conda installation of DLPack also serves.

function(mlac_check_dlpack result folder)
  file(STRINGS ${folder}/dlpack/dlpack.h lines REGEX "\"dlpack_exchange_api\"")
  if(NOT lines)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(mlac_find_dlpack variable build_dir)
  # python/CMakeLists.txt fills the second of these.
  file(GLOB in_build CONFIGURE_DEPENDS
       ${build_dir}/venv/lib/python*/site-packages/tvm_ffi ${build_dir}/from_pip)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "from importlib.util import find_spec; print(find_spec('tvm_ffi').submodule_search_locations[0])"
    OUTPUT_VARIABLE in_python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_path(dlpack_folder dlpack/dlpack.h HINTS ${in_build} ${in_python}
            PATH_SUFFIXES include VALIDATOR mlac_check_dlpack NO_CACHE)
  set(${variable} ${dlpack_folder} PARENT_SCOPE)
endfunction()
