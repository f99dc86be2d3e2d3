# The package that find_package(mlac) finds. See docs/embedding.md.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mlac)

# mlac_install(component target...) installs MlacName as mlac::Name.
function(mlac_install component)
  foreach(target ${ARGN})
    string(REGEX REPLACE "^Mlac" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  endforeach()
  set(MLAC_INSTALLED_TARGETS ${MLAC_INSTALLED_TARGETS} ${ARGN} PARENT_SCOPE)
  install(TARGETS ${ARGN} EXPORT ${component} COMPONENT ${component}
          LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${component} NAMESPACE mlac:: FILE mlac${component}Targets.cmake
          DESTINATION ${package_dir} COMPONENT ${component})
endfunction()

mlac_install(Runtime MlacRuntime)
install(DIRECTORY runtime/include/mlac TYPE INCLUDE COMPONENT Runtime)

mlac_install(CAPI MlacCompilerCAPI)
install(DIRECTORY lib/CAPI/include/mlac TYPE INCLUDE COMPONENT CAPI)

set(tools mla-compile mla-lsp-server mla-opt mla-run mla-tune)
if(TARGET MlacPlugin)
  list(APPEND tools MlacPlugin)
  set_target_properties(MlacPlugin PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
mlac_install(Tools ${tools})

# A host compiler must get one copy of MLIR and LLVM, in the form that it links
# itself. So the installed archives leave both to mlac::Upstream, which
# mlacConfig.cmake defines in the host's project.
mlac_get_own_libraries(archives MlacCalls MlacCompiler)
set(upstream)
foreach(archive ${archives})
  get_property(own TARGET ${archive} PROPERTY INTERFACE_LINK_LIBRARIES)
  set(others ${own})
  list(FILTER own INCLUDE REGEX "^Mlac")
  list(FILTER others EXCLUDE REGEX "^Mlac")
  list(APPEND upstream ${others})
  list(TRANSFORM others REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
  set_property(TARGET ${archive} PROPERTY INTERFACE_LINK_LIBRARIES
               ${own} ${others} $<INSTALL_INTERFACE:mlac::Upstream>)
endforeach()
list(REMOVE_DUPLICATES upstream)
list(FILTER upstream INCLUDE REGEX "^(MLIR|LLVM|lld)")
mlac_install(MLIR ${archives})

set(public_headers
  dialect/MLA/MLA.h
  dialect/Runtime/Runtime.h
  dialect/Tile/Tile.h
  lib/Calls/Calls.h
  lib/Compiler/Compiler.h
  lib/Target/Target.h
  passes/Passes.h)
configure_file(cmake/InstallHeaders.cmake.in InstallHeaders.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/InstallHeaders.cmake COMPONENT MLIR)

configure_file(cmake/mlacConfig.cmake.in package/mlacConfig.cmake @ONLY)
write_basic_package_version_file(package/mlacConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
foreach(component Runtime CAPI Tools MLIR)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir}
          COMPONENT ${component})
  install(FILES LICENSE TYPE DOC COMPONENT ${component})
endforeach()
