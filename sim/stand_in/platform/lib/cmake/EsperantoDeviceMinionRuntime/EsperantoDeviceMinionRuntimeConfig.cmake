include("${CMAKE_CURRENT_LIST_DIR}/../cmake-modules/EtsimFirmware.cmake")
etsim_name_firmware(EsperantoDeviceMinionRuntime MachineMinion MasterMinion WorkerMinion)
