engine_sources += files(
  'activation.c',
  'basic.c',
  'index.c',
  'layout.c',
  'matrix.c',
  'norm.c',
  'quantize.c',
  'recurrent.c',
  'reduction.c',
  'resize.c',
  'window.c',
)
