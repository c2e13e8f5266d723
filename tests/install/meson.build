if have_introspection and not meson.is_subproject()
  test('installed', python,
    args: [files('installed.py'), '--build', meson.project_build_root(),
      'Installation', 'Linking', 'Size', have_vulkan ? 'Vulkan' : []],
    depends: product + gstnn_gir,
    suite: ['install', 'nosan'],
    timeout: 180,
  )
endif

# `ninja -C build update-api` rewrites the snapshot.
api_arguments = [files('api.py'), files('api.txt'), plugin, gstnn_lib, nnengine_lib]
test('api', python, args: api_arguments, env: plugin_env, suite: ['install', 'nosan'], timeout: 60)
run_target('update-api', command: [python, api_arguments, '--update'], env: plugin_env)

abi = custom_target('abi',
  input: ['abi.py', 'released.h'],
  output: 'abi.c',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
test('released', executable('released', 'released.c', abi, dependencies: [gstnn_dep, nnengine_dep]),
  env: plugin_env,
  depends: plugin,
  suite: 'install',
  timeout: 60,
)
