# A module that the library loads from its own folder, so src/nnengine builds it.
vulkan_sources = files(
  'backend.c',
  'device/adapter.c',
  'device/buffer.c',
  'device/device.c',
  'device/stream.c',
  'device/upload.c',
  'io/docks.c',
  'io/pack.c',
  'plan/compile.c',
  'plan/run.c',
  'program/compiler.c',
  'program/dispatch.c',
  'program/program.c',
)

vulkan_loader_dep = dependency('vulkan', version: '>= 1.3', required: get_option('vulkan'))

# glslang has no pkg-config file of its own. Before version 14 it is many static libraries of C++.
glslang_prefix = get_option('glslang_prefix')
glslang_dirs = glslang_prefix == '' ? [] : [glslang_prefix / 'lib']
glslang_args = glslang_prefix == '' ? [] : ['-isystem', glslang_prefix / 'include']
glslang_deps = [declare_dependency(compile_args: glslang_args)]
have_vulkan = vulkan_loader_dep.found() and cc.has_header('glslang/Public/resource_limits_c.h',
  args: glslang_args,
  required: get_option('vulkan'),
)
if have_vulkan
  if glslang_prefix == ''
    foreach name : ['MachineIndependent', 'GenericCodeGen', 'OSDependent', 'OGLCompiler',
      'SPIRV-Tools-opt', 'SPIRV-Tools', 'stdc++']
      glslang_deps += cc.find_library(name, required: false)
    endforeach
  endif
  foreach name : ['glslang', 'glslang-default-resource-limits', 'SPIRV']
    glslang_deps += cc.find_library(name, dirs: glslang_dirs)
  endforeach
endif
