vulkan_kernels = executable('vulkan-kernels', 'kernels.c', dependencies: [runtime_dep, harness_dep])
