foreach name : ['existing', 'jsonlines', 'readers']
  test('nnlog-' + name,
    executable('nnlog-' + name, name + '.c', 'support.c',
      dependencies: [dependency('gstreamer-check-1.0'), gstnn_dep, json_dep],
    ),
    env: plugin_env,
    depends: plugin,
    timeout: 120,
  )
endforeach
