overlay_tests = {}
foreach name : ['buffers', 'pixels']
  overlay_tests += {
    name: executable(name, name + '.c', 'shot.c',
      c_args: '-DHAS_TEXT=@0@'.format(pango_dep.found().to_int()),
      dependencies: [dependency('gstreamer-check-1.0'), gst_gl_dep, gstnn_dep, json_dep],
    ),
  }
endforeach

test('nnoverlay-buffers', overlay_tests['buffers'], env: plugin_env, depends: plugin)
test('nnoverlay-memory', overlay_tests['pixels'], env: plugin_env, depends: plugin, timeout: 300)

foreach name, variables : {
  'gl': ['GST_GL_API=opengl3'],
  'gles-3.0': ['GST_GL_API=gles2', 'MESA_GLES_VERSION_OVERRIDE=3.0'],
}
  test('nnoverlay-' + name, find_program('env'),
    args: [variables, overlay_tests['pixels'], 'gl'],
    env: plugin_env,
    depends: plugin,
    timeout: 300,
  )
endforeach
