cmake_minimum_required(VERSION 4.4)
project(fnc VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Compiler and executor for neural surrogates of the fire simulator FDS")
include(GNUInstallDirs)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "fnc needs GCC 16 or later; ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_VERSION}")
endif()

option(FNC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FNC_STATIC "Need only libc and libgomp at run time, as on a cluster node" OFF)
option(BUILD_TESTING "Build the tests and the examples" ON)
set(FNC_RUN_ROOT ${PROJECT_SOURCE_DIR} CACHE STRING
  "Where this tree will be when the program and the tests run, if they are copied elsewhere")
set(FNC_TEST_CACHE ${PROJECT_BINARY_DIR}/cache CACHE PATH "Where the tests keep kernels")

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g") # without NDEBUG: asserts stay on
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the library's objects also make libfnc.so
add_compile_options(-Wall -Wextra -Werror -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR})
if(FNC_SANITIZE)
  add_compile_options(-O1 -fno-omit-frame-pointer -fsanitize=address,undefined
    -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Packages. The CUDA libraries are not among them: they are loaded when first needed.

find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(packages REQUIRED hdf5 jansson libdeflate libxxhash yaml-0.1 zlib)
include_directories(SYSTEM ${packages_INCLUDE_DIRS})
if(FNC_STATIC)
  set(packages_LINK_LIBRARIES "")
  foreach(name ${packages_LIBRARIES} sz aec z)
    find_library(${name}_archive lib${name}.a HINTS ${packages_LIBRARY_DIRS})
    list(APPEND packages_LINK_LIBRARIES ${${name}_archive})
  endforeach()
  find_library(csv_library libcsv.a REQUIRED)
else()
  find_library(csv_library csv REQUIRED) # it has no file for pkg-config
endif()

# Kernel sources are compiled at run time, so they are built in as text.

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  kernels/cpu/* kernels/cuda/*)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/*.h ir/tile.h ir/entry.h)
list(APPEND embedded ${headers})
list(FILTER embedded INCLUDE REGEX "\\.(c|h|cu|cuh|inc)$")
foreach(path ${embedded})
  string(APPEND EMBEDDED_TABLE "    {\"${path}\", (const char *)(const unsigned char[]){\n"
    "#embed \"${PROJECT_SOURCE_DIR}/${path}\" suffix(, 0)\n    }},\n")
endforeach()
configure_file(kernels/embedded.c.in embedded.c @ONLY)

# Debian's ccache does not look through #embed, so the command changes with what is embedded.
function(track_embedded source)
  foreach(path ${ARGN})
    file(SHA256 ${PROJECT_SOURCE_DIR}/${path} digest)
    string(SHA256 digests "${digests}${digest}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS FNC_EMBEDS_${digests})
endfunction()
track_embedded(${PROJECT_BINARY_DIR}/embedded.c ${embedded})
track_embedded(runtime/report/page.c runtime/report/page.html)

# The library and the program.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ir/*.c passes/*.c codegen/*.c runtime/*.c)
file(GLOB kernel_hosts CONFIGURE_DEPENDS kernels/*.c)
file(GLOB commands CONFIGURE_DEPENDS runtime/cli/*.c)
list(REMOVE_ITEM sources ${commands})
add_library(fnc_library STATIC ${sources} ${kernel_hosts} ${PROJECT_BINARY_DIR}/embedded.c)
set_target_properties(fnc_library PROPERTIES OUTPUT_NAME fnc)
target_compile_definitions(fnc_library PUBLIC $<BUILD_INTERFACE:FNC_BUILT_IN>)
target_link_libraries(fnc_library PUBLIC ${packages_LINK_LIBRARIES}
  $<BUILD_INTERFACE:OpenMP::OpenMP_C> $<INSTALL_INTERFACE:${OpenMP_C_FLAGS}> ${CMAKE_DL_LIBS} m)

# libfnc for other programs. Debian's static archives cannot go into a shared object.
if(FNC_STATIC)
  set(libfnc fnc_library)
  string(JOIN " " libfnc_needs ${packages_LINK_LIBRARIES} ${OpenMP_C_FLAGS} -ldl -lm)
else()
  set(libfnc fnc_shared)
  add_library(fnc_shared SHARED runtime/fnc.c)
  target_link_libraries(fnc_shared PRIVATE fnc_library)
  target_link_options(fnc_shared PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/fnc.map)
  set_target_properties(fnc_shared PROPERTIES OUTPUT_NAME fnc SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
configure_file(runtime/fnc.h include/fnc/fnc.h COPYONLY)

add_executable(fnc ${commands})
target_link_libraries(fnc PRIVATE fnc_library ${csv_library})
file(RELATIVE_PATH program_to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
set_source_files_properties(runtime/cli/bundled.c PROPERTIES COMPILE_DEFINITIONS
  "FNC_INSTALLED_MODELS=\"${program_to_data}/fnc/models\";FNC_TREE_MODELS=\"${FNC_RUN_ROOT}/models\"")
target_include_directories(fnc PRIVATE ${PROJECT_BINARY_DIR}/include/fnc)
# Plugins call the program's own functions.
target_link_options(fnc PRIVATE LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/runtime/cli/exports.list)

# The headers for plugins, with all that they include, are copied to include/fnc. They are part of
# the version that a plugin must match, since a struct may change between releases too.

set(pending passes/layers/layers.h passes/pass.h)
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST public_headers AND EXISTS ${PROJECT_SOURCE_DIR}/${header})
    list(APPEND public_headers ${header})
    configure_file(${header} include/fnc/${header} COPYONLY)
    file(SHA256 ${PROJECT_SOURCE_DIR}/${header} digest)
    string(SHA256 headers_digest "${headers_digest}${digest}")
    file(STRINGS ${header} included REGEX "^#include \"")
    list(TRANSFORM included REPLACE "#include \"([^\"]*)\".*" "\\1")
    list(APPEND pending ${included})
  endif()
endwhile()
string(SUBSTRING ${headers_digest} 0 8 headers_digest)
configure_file(runtime/fnc_version.h.in include/fnc/fnc_version.h @ONLY)

# What is installed and packaged. No file names its own place, so the whole can be moved.

add_custom_target(product DEPENDS fnc ${libfnc})
add_library(fnc_plugin INTERFACE)
target_compile_features(fnc_plugin INTERFACE c_std_23)
set_target_properties(fnc_plugin PROPERTIES EXPORT_NAME plugin)
set_target_properties(${libfnc} PROPERTIES EXPORT_NAME fnc)
install(TARGETS fnc)
install(TARGETS ${libfnc} fnc_plugin EXPORT fnc INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fnc)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/fnc TYPE INCLUDE)
install(DIRECTORY models DESTINATION ${CMAKE_INSTALL_DATADIR}/fnc)
install(DIRECTORY docs TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(FILES runtime/cli/complete.bash RENAME fnc
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(runtime/fnc.pc.in fnc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/fnc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(fncConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT fnc NAMESPACE fnc:: FILE fncConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fnc)
install(FILES ${PROJECT_BINARY_DIR}/fncConfigVersion.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fnc)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The fnc project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "The program, libfnc and its headers, the models and a sample run.")
set(CPACK_PACKAGE_FILE_NAME fnc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev") # they build the CPU's kernels
include(CPack)

if(NOT BUILD_TESTING)
  return()
endif()

# The examples, built as a user builds them.

foreach(name squeeze_excite merge_exp)
  add_library(${name} MODULE docs/examples/${name}.c)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY examples
    INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/include/fnc)
endforeach()
add_executable(rollout docs/examples/rollout.c)
target_link_libraries(rollout PRIVATE ${libfnc})
set_target_properties(rollout PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples BUILD_RPATH $ORIGIN/..
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/include/fnc)

# Tests: tests/a/b/test_c.c is the CTest test a/b/c and the program tests/a_b_c.

enable_testing()
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
file(RELATIVE_PATH build ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
add_library(fnc_testing INTERFACE)
target_link_libraries(fnc_testing INTERFACE fnc_library PkgConfig::cmocka)
target_compile_definitions(fnc_testing INTERFACE
  FNC_SOURCE_DIR="${FNC_RUN_ROOT}" FNC_BUILD_DIR="${FNC_RUN_ROOT}/${build}"
  FNC_PROGRAM="${FNC_RUN_ROOT}/${build}/fnc")

# NVIDIA's headers serve only to check our own declarations against.
foreach(header cuda nvrtc cudnn cusparse nccl)
  find_path(${header}_folder ${header}.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
  if(${header}_folder)
    target_include_directories(fnc_testing SYSTEM INTERFACE ${${header}_folder})
  endif()
endforeach()

file(GLOB support CONFIGURE_DEPENDS tests/support/*.c)
add_library(fnc_support STATIC ${support})
target_link_libraries(fnc_support PRIVATE fnc_testing)

if(FNC_STATIC) # Debian has no static cmocka, so a copy travels beside the tests
  file(REAL_PATH ${cmocka_LINK_LIBRARIES} cmocka_file)
  configure_file(${cmocka_file} tests/libcmocka.so.0 COPYONLY)
endif()

# The CUDA driver maps memory where AddressSanitizer would keep a gap.
set(environment XDG_CACHE_HOME=${FNC_TEST_CACHE} ASAN_OPTIONS=protect_shadow_gap=0 FNC_GUARD=1
  OMP_WAIT_POLICY=passive) # tests run side by side, so idle threads must not spin
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/test_*.c)
foreach(path ${tests})
  string(REGEX REPLACE "test_([^/]*)\\.c$" "\\1" name ${path})
  string(REPLACE / _ file ${name})
  add_executable(test_${file} tests/${path})
  target_link_libraries(test_${file} PRIVATE fnc_support fnc_testing)
  set_target_properties(test_${file} PROPERTIES
    OUTPUT_NAME ${file} RUNTIME_OUTPUT_DIRECTORY tests BUILD_RPATH $ORIGIN)
  add_test(NAME ${name} COMMAND test_${file} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
