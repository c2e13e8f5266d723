fast_sources = files(
  'backend.c',
  'evaluate.c',
  'formula.c',
  'frame.c',
  'pool.c',
  'run.c',
  'top_k.c',
  'words.c',
)

lowering_sources = files(
  'lower/array.c',
  'lower/attention.c',
  'lower/chain.c',
  'lower/compile.c',
  'lower/layout.c',
  'lower/lines.c',
  'lower/memory.c',
  'lower/movement.c',
  'lower/products.c',
  'lower/quantized/addition.c',
  'lower/quantized/dynamic.c',
  'lower/quantized/finish.c',
  'lower/quantized/grid.c',
  'lower/quantized/layers.c',
  'lower/quantized/lookup.c',
  'lower/quantized/pairs.c',
  'lower/quantized/product.c',
  'lower/quantized/rewrite.c',
  'lower/quantized/sums.c',
  'lower/weights.c',
  'lower/windows.c',
)

kernel_sources = files(
  'kernels/attention.c',
  'kernels/bytes/add.c',
  'kernels/bytes/convert.c',
  'kernels/bytes/finish.c',
  'kernels/bytes/lookup.c',
  'kernels/bytes/operands.c',
  'kernels/bytes/window.c',
  'kernels/copy.c',
  'kernels/integers.c',
  'kernels/pack.c',
  'kernels/product.c',
  'kernels/range.c',
  'kernels/resample.c',
  'kernels/rows.c',
  'kernels/sweeps.c',
  'kernels/warp.c',
  'kernels/window.c',
  'kernels/winograd.c',
)

dot_sources = files('kernels/bytes/product.c', 'kernels/table.c')

# Each has its flags, and names the set whose kernels it shares. Those in `dot_sources` are its own.
instruction_sets = {'baseline': ['baseline', []]}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma']
  avx512 = ['-mavx512f', '-mavx512bw', '-mfma']
  instruction_sets += {
    'avx2': ['avx2', avx2],
    'avx2_pairs': ['avx2', avx2 + '-DNN_PAIRS'],
    'avx2_vnni': ['avx2', avx2 + '-mavxvnni'],
    'avx512': ['avx512', avx512],
    'avx512_vnni': ['avx512', avx512 + '-mavx512vnni'],
  }
elif host_machine.cpu_family() == 'aarch64'
  instruction_sets += {'dotprod': ['baseline', ['-march=armv8.2-a+dotprod']]}
endif

# Scheduling before register allocation makes GCC spill a product's sums on aarch64.
kernel_args = cc.get_supported_arguments('-ffp-contract=fast', '-fno-schedule-insns')

kernel_objects = []
foreach name, set : instruction_sets
  kernels = static_library('nn-kernels-' + name, dot_sources, name == set[0] ? kernel_sources : [],
    c_args: [kernel_args, set[1], '-DNN_ISA=' + set[0], '-DNN_DOT_ISA=' + name],
    dependencies: engine_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=2'],
  )
  kernel_objects += kernels.extract_all_objects(recursive: false)
endforeach
