shared_folder = meson.project_source_root() / '..' / 'shared'

# Any renderer then passes for one that backend=auto times against the CPU.
posing_as_board = {'GST_NN_GL_CAPS': 'software=0,batch_mflops=0'}

# Each folder has a meson.build of its own.
subdir('common')
subdir('engine')
subdir('cpu')
subdir('shader')

if not get_option('gstreamer')
  subdir_done()
endif

subdir('log')
subdir('overlay')
subdir('pipelines')
subdir('streams')
subdir('video')
subdir('gl')
subdir('vendors')
subdir('install')
subdir('manual')
subdir('nnengine')
subdir('onnx')
subdir('tflite')
subdir('fuzz')
subdir('runtime')
subdir('tools')
subdir('vision')
subdir('stored')
subdir('growth')
subdir('nnfilter')
subdir('faults')
if have_vulkan
  subdir('vulkan') # it runs the others' programs too
endif
