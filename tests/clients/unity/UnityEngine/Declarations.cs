// The parts of Unity's API that the package uses, with just enough behaviour to run it. What is public here is public
// in Unity, with the same signature. What is internal belongs to the tests.
using System;
using System.Collections.Generic;
using System.Linq;
using N = System.Numerics;

[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Scenes")]
[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("UnityEditor")]

namespace UnityEngine
{
    public sealed class SerializeField : Attribute { }
    public sealed class HideInInspector : Attribute { }
    [AttributeUsage(AttributeTargets.Class)] public sealed class PreferBinarySerialization : Attribute { }
    [AttributeUsage(AttributeTargets.Class)] public sealed class DisallowMultipleComponent : Attribute { }
    public sealed class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }
    [AttributeUsage(AttributeTargets.Field)] public class TooltipAttribute
        : Attribute { public TooltipAttribute(string tooltip) { } }
    [AttributeUsage(AttributeTargets.Field)] public class HeaderAttribute
        : Attribute { public HeaderAttribute(string header) { } }
    [AttributeUsage(AttributeTargets.Field)] public sealed class RangeAttribute
        : Attribute { public RangeAttribute(float min, float max) { } }
    [AttributeUsage(AttributeTargets.Field)] public sealed class MinAttribute
        : Attribute { public MinAttribute(float min) { } }
    [AttributeUsage(AttributeTargets.Field)] public sealed class TextAreaAttribute : Attribute { }

    [AttributeUsage(AttributeTargets.Class)]
    public class DefaultExecutionOrder : Attribute
    {
        public DefaultExecutionOrder(int order) => this.order = order;
        public int order { get; }
    }

    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);
        public static Vector3 one => new Vector3(1, 1, 1);
        public static Vector3 operator -(Vector3 a, Vector3 b) => Of(a.Value - b.Value);
        public static Vector3 Scale(Vector3 a, Vector3 b) => Of(a.Value * b.Value);
        public static float Angle(Vector3 from, Vector3 to) =>
            MathF.Atan2(N.Vector3.Cross(from.Value, to.Value).Length(), N.Vector3.Dot(from.Value, to.Value))
                * 180 / MathF.PI;

        internal N.Vector3 Value => new N.Vector3(x, y, z);
        internal static Vector3 Of(N.Vector3 v) => new Vector3(v.X, v.Y, v.Z);
    }

    public struct Quaternion
    {
        public float x, y, z, w;
        public Quaternion(float x, float y, float z, float w) => (this.x, this.y, this.z, this.w) = (x, y, z, w);

        internal N.Quaternion Value => new N.Quaternion(x, y, z, w);
    }

    public static class Time
    {
        public static float timeScale { get; set; } = 1;
        public static float unscaledDeltaTime { get; internal set; }
    }

    public class Debug
    {
        public static void Log(object message) => Messages.Add($"log: {message}");
        public static void LogWarning(object message, Object context) => Messages.Add($"warning: {message}");
        public static void LogError(object message) => Messages.Add($"error: {message}");
        public static void LogError(object message, Object context) => LogError(message);

        internal static readonly List<string> Messages = new List<string>();
    }

    public class Application
    {
        public static string streamingAssetsPath => System.IO.Path.GetFullPath("StreamingAssets");
        public static void Quit(int exitCode) => ExitCode = exitCode;
        public static void OpenURL(string url) => Debug.Log(url);

        internal static int? ExitCode;
    }

    public sealed class Resources
    {
        public static T Load<T>(string path) where T : Object =>
            Assets.Where(a => a.Path == path).Select(a => a.Asset).OfType<T>().FirstOrDefault();

        internal static readonly List<(string Path, Object Asset)> Assets = new List<(string, Object)>();
    }

    public sealed class GUILayoutOption { }

    public class GUILayout
    {
        public static bool Button(string text, params GUILayoutOption[] options)
        {
            bool isClicked = IsEnabled && Click != null && text.StartsWith(Click);
            if (isClicked) Click = null;
            return isClicked;
        }

        internal static string Click;
        internal static bool IsEnabled = true;
    }
}

namespace UnityEngine.Events
{
    public delegate void UnityAction();
    public delegate void UnityAction<T0>(T0 arg0);

    public class UnityEvent
    {
        UnityAction calls;
        public void AddListener(UnityAction call) => calls += call;
        public void Invoke() => calls?.Invoke();
    }

    public class UnityEvent<T0>
    {
        UnityAction<T0> calls;
        public void AddListener(UnityAction<T0> call) => calls += call;
        public void Invoke(T0 arg0) => calls?.Invoke(arg0);
    }
}

namespace UnityEngine.Playables
{
    public class PlayableDirector : Behaviour { public double time { get; set; } }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene { }
}
