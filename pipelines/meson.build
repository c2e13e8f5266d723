swap_example = executable('nn-swap', 'support/swap.c', dependencies: gst_dep)

programs = []
if have_tools
  program = {
    'install': true,
    'install_rpath': tools_rpath,
  }
  program_dep = declare_dependency(sources: 'support/program.c', dependencies: [gstnn_dep, m_dep, dependency('dl')])

  programs += executable('gst-nn-anonymise',
    'anonymiser/exif.c',
    'anonymiser/find.c',
    'anonymiser/format.c',
    'anonymiser/hide.c',
    'anonymiser/main.c',
    'anonymiser/pass.c',
    'anonymiser/plan.c',
    'anonymiser/tags.c',
    dependencies: [program_dep, dependency('gstreamer-tag-1.0')],
    kwargs: program,
  )

  mosquitto_dep = dependency('libmosquitto', required: get_option('mqtt'))
  programs += executable('gst-nn-record',
    'recorder/analysis.c',
    'recorder/camera.c',
    'recorder/clip.c',
    'recorder/config.c',
    'recorder/feed.c',
    'recorder/journal.c',
    'recorder/main.c',
    'recorder/reel.c',
    'recorder/source.c',
    'recorder/store.c',
    mosquitto_dep.found() ? 'recorder/broker_mosquitto.c' : 'recorder/broker_none.c',
    dependencies: [program_dep, dependency('gstreamer-app-1.0'), mosquitto_dep],
    kwargs: program,
  )
endif
