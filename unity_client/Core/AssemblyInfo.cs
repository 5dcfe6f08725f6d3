[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Kinesic.Probe")]
