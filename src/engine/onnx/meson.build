subdir('file')

engine_sources += onnx_schema
engine_sources += files(
  'file/disk.c',
  'file/file.c',
  'file/messages.c',
  'file/protobuf.c',
  'file/storage.c',
  'import/build.c',
  'import/call.c',
  'import/import.c',
  'import/inputs.c',
  'import/table.c',
  'import/tail.c',
  'operators/activation.c',
  'operators/arithmetic.c',
  'operators/constant.c',
  'operators/index.c',
  'operators/layout.c',
  'operators/matrix.c',
  'operators/norm.c',
  'operators/reduction.c',
  'operators/resize.c',
  'operators/slice.c',
  'operators/window.c',
  'program.c',
  'sort.c',
)
