test('gst-nn', python,
  args: [files('cli.py'), gst_nn, meson.project_source_root() / 'data/qr-detector.onnx'],
  suite: 'tools',
  timeout: 120,
)

foreach backend, path : default_paths
  foreach set : ['cases', 'models']
    test('shared-@0@-@1@'.format(set, backend), python,
      args: ['-B', files('folders.py'), gst_nn, path, shared_folder / set],
      suite: 'shared',
      timeout: 300,
      priority: 1,
    )
  endforeach
endforeach

# llvmpipe stands in for other devices: by its version, or by their limits and a real GPU's habits.
simulated_gpus = {
  'es30': gl_versions['es30'],
  'desktop': gl_versions['desktop'],
  'desktop33': gl_versions['desktop33'],
  'minimum': {
    'GST_GL_API': 'gles2',
    'GST_NN_GL_CAPS': gl_minimum_limits
      + ',group_size=128,max_split=8,max_merged=4,buffer_weights=1,max_work=50000000',
  },
}
simulated_paths = {
  'es30': 'es-fragment',
  'desktop': 'desktop-compute',
  'desktop33': 'desktop-fragment',
  'minimum': 'es-compute',
}
foreach gpu, env : simulated_gpus
  foreach set : ['cases', 'models']
    test('shared-@0@-@1@'.format(set, gpu), python,
      args: ['-B', files('folders.py'), gst_nn, simulated_paths[gpu], shared_folder / set],
      env: env,
      suite: 'shared',
      timeout: 600,
      priority: gpu == 'minimum' ? 2 : 0, # it takes longest
    )
  endforeach
endforeach

foreach name, run : {
  'cases-cpu': ['cpu', 'cases', {}],
  'models-cpu': ['cpu', 'models', {}],
  'cases-gl': ['gl', 'cases', {}],
  'cases-es30': ['gl', 'cases', gl_versions['es30']],
}
  test('shared-batches-' + name, python,
    args: ['-B', files('batches.py'), gst_nn, run[0], shared_folder / run[1]],
    env: run[2],
    suite: 'shared',
    timeout: 300,
  )
endforeach
