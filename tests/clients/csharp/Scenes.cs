static class Scenes { public static int Run(string n, string[] a) => 0; }
