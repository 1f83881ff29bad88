assay_unpacked_peer(${peer} libXNNPACK.so libpthreadpool.so)
