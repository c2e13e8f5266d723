executable('nn-streams', 'streams.c', dependencies: [gst_dep, json_dep])
