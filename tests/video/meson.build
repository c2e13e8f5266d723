foreach backend : ['cpu', 'gl']
  test('nnvideo-' + backend, python,
    args: ['-B', files('nnvideo.py'), backend],
    env: plugin_env,
    depends: plugin,
    timeout: 120,
  )
endforeach

test('nnvideo-espcn', python,
  args: ['-B', files('espcn.py'), shared_folder],
  env: plugin_env,
  depends: plugin,
  suite: 'shared',
  timeout: 300,
)
