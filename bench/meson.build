executable('nn-streams', 'streams.c', dependencies: [gst_dep, json_dep])

executable('nn-tracks', 'tracks/tracks.c',
  dependencies: [gstnn_dep, dependency('gstreamer-check-1.0', required: false, disabler: true)],
)
