fast_sources = files(
  'backend.c',
  'frame.c',
  'lower/array.c',
  'lower/chain.c',
  'lower/compile.c',
  'lower/layout.c',
  'lower/lines.c',
  'lower/memory.c',
  'lower/movement.c',
  'lower/products.c',
  'lower/windows.c',
  'pool.c',
  'run.c',
  'top_k.c',
)

kernel_sources = files(
  'kernels/copy.c',
  'kernels/pack.c',
  'kernels/product.c',
  'kernels/program.c',
  'kernels/resample.c',
  'kernels/rows.c',
  'kernels/table.c',
  'kernels/window.c',
  'kernels/winograd.c',
)

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': ['-mavx2', '-mfma'], 'avx512': ['-mavx512f', '-mfma']}
endif

# Scheduling before register allocation makes GCC spill a product's sums on aarch64.
kernel_args = cc.get_supported_arguments('-ffp-contract=fast', '-fno-schedule-insns')

kernel_libs = []
foreach name, flags : instruction_sets
  kernel_libs += static_library('nn-kernels-' + name, kernel_sources,
    c_args: [kernel_args, flags, '-DNN_ISA=' + name],
    dependencies: engine_dep,
    override_options: ['optimization=2'],
  )
endforeach
