<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" cpuset="0xf" allowed_cpuset="0x7" allowed_nodeset="0x1">
    <info name="HostName" value="elm07"/>
    <object type="Package" cpuset="0xf">
      <object type="NUMANode" cpuset="0xf" nodeset="0x1"/>
      <object type="L2Cache" cpuset="0x3" cache_size="1048576">
        <object type="Core" cpuset="0x1"><object type="PU" cpuset="0x1"/></object>
        <object type="L1iCache" cpuset="0x2"><object type="Core" cpuset="0x2"/></object>
      </object>
      <object type="Group" cpuset="0xc">
        <object type="Core" cpuset="0x4"/>
        <object type="Core" cpuset="0x8"/>
      </object>
    </object>
    <object type="Bridge">
      <object type="PCIDev">
        <object type="OSDev" name="cuda0" osdev_type="5"/>
        <object type="OSDev" name="opencl0d0" osdev_type="5"/>
      </object>
      <object type="OSDev" name="sda" osdev_type="0">
        <info name="Size" value="500000000"/>
        <info name="LinuxDeviceID" value="8:0"/>
      </object>
    </object>
  </object>
</topology>
