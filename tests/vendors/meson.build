# The programs of .ci/steps/66-vendors.
executable('vendors-write', 'write.c', dependencies: [runtime_dep, shader_dep])

# The step builds these itself, for each architecture. They are here for clang-tidy.
executable('vendors-compile', 'compile.c',
  build_by_default: false,
  dependencies: [dependency('egl'), dependency('glesv2')],
)
shared_module('vendors-kernel', 'kernel.c',
  build_by_default: false,
  dependencies: dependency('libdrm', required: false, disabler: true),
)
