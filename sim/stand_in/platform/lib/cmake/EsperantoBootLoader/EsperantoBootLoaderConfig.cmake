include("${CMAKE_CURRENT_LIST_DIR}/../cmake-modules/EtsimFirmware.cmake")
etsim_name_firmware(EsperantoBootLoader BootromTrampolineToBL2 ServiceProcessorBL2_fast-boot)
