# These go through whole files and tensors.
import_loops = files('digest.c', 'flatbuffer.c')
import_sources = files(
  'binding.c',
  'external.c',
  'importers.c',
  'model.c',
  'origin.c',
  'ort/ort.c',
  'stored/bind.c',
  'stored/format.c',
  'stored/importer.c',
)
subdir('onnx')
subdir('tflite')
import_deps = [engine_dep, dependency('libprotobuf-c'), dependency('minizip')]

# The rest handles a node at a time, so its size matters more than its speed.
import_nodes = static_library('nn-import-nodes', import_sources,
  c_args: load_time_args,
  override_options: ['optimization=s'],
  dependencies: import_deps,
)
import_lib = static_library('nn-import', import_loops,
  objects: import_nodes.extract_all_objects(recursive: false),
  dependencies: import_deps,
)
import_dep = declare_dependency(link_with: import_lib, dependencies: import_deps)
