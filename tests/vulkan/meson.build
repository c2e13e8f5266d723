vulkan_spy_dep = declare_dependency(
  link_whole: static_library('vulkan-spy', 'spy.c', dependencies: [glib_dep, vulkan_loader_dep]),
  dependencies: [dependency('dl'), vulkan_loader_dep.partial_dependency(compile_args: true)],
)
vulkan_programs = {}
foreach name : ['driver', 'failures', 'kernels']
  vulkan_programs += {
    name: executable('vulkan-' + name, name + '.c',
      dependencies: [gl_fixture_dep, vulkan_spy_dep],
      export_dynamic: true,
    ),
  }
endforeach

# Each message of the validation layer is a critical, and so ends the program.
on_vulkan = {
  'GST_NN_TEST_GPU': 'vulkan',
  'G_DEBUG': 'fatal-criticals',
  'VK_INSTANCE_LAYERS': 'VK_LAYER_KHRONOS_validation',
  'VK_KHRONOS_VALIDATION_VALIDATE_SYNC': '1',
  'VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC': '1',
  'GST_PLUGIN_PATH': meson.project_build_root() / 'gst' / 'nnfilter',
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
}
if vulkan_loader_dep.version().version_compare('< 1.4')
  on_vulkan += {'VK_LAYER_ENABLES': 'VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT'}
endif
no_bridge = {'MESA_EXTENSION_OVERRIDE': '-GL_EXT_memory_object_fd', 'GST_NN_TEST_NO_BRIDGE': '1'}
on_es = {'GST_GL_API': 'gles2'}

# Each is a program, its arguments, its suites, and more variables. tests/run has the suite `vulkan`.
# .ci/steps/67-vulkan has `lavapipe`, which takes longer, and `matrices`, on a device that has them.
runs = {
  'driver': [vulkan_programs['driver'], [], 'vulkan', {}],
  'failures': [vulkan_programs['failures'], [], 'vulkan', {}],
  'failures-in-parts': [vulkan_programs['failures'], [], 'vulkan', {'GST_NN_VULKAN_CAPS': 'max_work=100'}],
  'plan': [gl_plan, [], 'vulkan', {}],
  'gate': [gl_gate, [], 'vulkan', {}],
  'frames': [gl_frames, [], 'vulkan', {}],
  'frames-es': [gl_frames, [], 'vulkan', on_es],
  'frames-no-bridge': [gl_frames, [], 'vulkan', no_bridge],
  'nnengine-session': [nnengine_programs['session'], 'vulkan', 'vulkan', {}],
  'nnengine-operators': [nnengine_programs['operators'], 'vulkan', 'lavapipe', {}],
}

foreach suite, subjects : {
  'lavapipe': ['device', 'half-device', 'unfused', 'large', 'in-parts', 'batch', 'dots'],
  'matrices': ['matrices', 'matrix-attention', 'matrix-batch'],
}
  foreach subject : subjects
    runs += {'kernels-' + subject: [vulkan_programs['kernels'], ['-p', '/' + subject], suite, {}]}
  endforeach
endforeach

foreach suite, cases : {
  'vulkan': ['batches', 'cascade', 'device', 'errors', 'properties', 'state'],
  'lavapipe': ['changes', 'contexts', 'formats', 'frames', 'gates', 'geometry', 'live', 'meta',
    'sharing', 'soak', 'stress', 'swap', 'views'],
}
  foreach name : cases
    leaks = name in ['device', 'stress', 'swap'] ? tracer_env : {}
    runs += {'nnfilter-' + name: [nnfilter_test, name, suite, leaks]}
  endforeach
endforeach
foreach name : ['batches', 'frames', 'live', 'memories']
  runs += {'nnfilter-@0@-no-bridge'.format(name): [nnfilter_test, name, 'lavapipe', no_bridge]}
endforeach
runs += {
  'nnfilter-memories': [nnfilter_test, 'memories', ['lavapipe', 'dmabuf'], {}],
  'nnfilter-memories-es': [nnfilter_test, 'memories', ['lavapipe', 'dmabuf'], on_es],
}

glslang_version = []
foreach part : ['MAJOR', 'MINOR']
  glslang_version += cc.get_define('GLSLANG_VERSION_' + part,
    prefix: '#include <glslang/build_info.h>',
    args: glslang_args,
  )
endforeach
small_model = '/usr/share/libonnx-testdata/data/pytorch-converted/test_Conv2d/model.onnx'
nnvideo = ['-B', files('../video/nnvideo.py'), 'vulkan']
runs += {
  'absence': [python,
    ['-B', files('absence.py'), gst_nn, nnengine_lib, small_model, '.'.join(glslang_version)],
    ['vulkan', 'nosan'], {}],
  'nnvideo': [python, nnvideo, 'lavapipe', {}],
  'nnvideo-no-bridge': [python, [nnvideo, 'Pictures', 'Tiles'], 'lavapipe', no_bridge],
  'onnx-conformance': [python, ['-B', files('../onnx/conformance.py'), gst_nn, 'vulkan'], 'lavapipe', {}],
}
# On lavapipe, batches of the larger models take minutes each.
foreach set, batched : {'cases': [], 'models': ['facemesh', 'mnist', 'ultraface_qdq', 'vit_random']}
  arguments = [gst_nn, 'vulkan', shared_folder / set]
  runs += {
    'shared-' + set: [python, ['-B', files('../tools/folders.py'), arguments], 'shared', {}],
    'shared-batches-' + set: [python, ['-B', files('../tools/batches.py'), arguments, batched], 'shared', {}],
  }
endforeach

foreach name, run : runs
  test('vulkan-' + name, run[0],
    args: run[1],
    suite: run[2],
    env: on_vulkan + run[3],
    depends: [backend_modules, plugin],
    timeout: name.endswith('models') ? 600 : 120,
  )
endforeach
