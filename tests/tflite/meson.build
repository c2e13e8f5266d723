test('tflite-operators-cpu', python,
  args: ['-B', files('operators.py'), gst_nn, 'cpu'],
  suite: 'tflite',
  timeout: 120,
)
test('tflite-files', python,
  args: ['-B', files('files.py'), gst_nn],
  suite: 'tflite',
  timeout: 120,
)

# In the suite that only CI runs, for their length.
foreach path, env : {'*-compute': {}, 'es-fragment': gl_versions['es30']}
  test('tflite-operators-' + path.split('-')[1], python,
    args: ['-B', files('operators.py'), gst_nn, path],
    env: env,
    suite: 'shared',
    timeout: 600,
  )
endforeach

test('tflite-pipelines', python,
  args: ['-B', files('pipelines.py'), gst_nn],
  env: plugin_env,
  depends: plugin,
  suite: 'nosan',
  timeout: 120,
)
test('tflite-zoo', python,
  args: ['-B', files('zoo.py'), shared_folder],
  env: plugin_env,
  depends: plugin,
  suite: 'shared',
  timeout: 900,
)
