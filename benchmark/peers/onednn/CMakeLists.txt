assay_unpacked_peer(onednn libdnnl.so libgomp.so.1)
