# Python would load the sanitizer with the plugin, which is too late, and it has leaks of its own.
streams_env = plugin_env
if get_option('b_sanitize').contains('address')
  streams_env.set('ASAN_OPTIONS', 'detect_leaks=0')
  streams_env.set('LD_PRELOAD', run_command(meson.get_compiler('c').cmd_array(),
    '-print-file-name=libasan.so', check: true).stdout().strip())
endif

foreach name : ['breaks', 'following', 'hiding', 'secrecy', 'snapshots', 'turning', 'zones']
  test('streams-' + name, python,
    args: ['-B', files(name + '.py')],
    env: streams_env,
    depends: plugin,
    suite: 'streams',
    timeout: 120,
  )
endforeach

test('streams-faces', python,
  args: ['-B', files('faces.py'), shared_folder],
  env: plugin_env,
  depends: plugin,
  suite: 'shared',
  timeout: 600,
)
