// As for UnityEngine: what is public is Unity's, and what is internal belongs to the tests.
using System;
using System.Collections.Generic;
using UnityEngine;
using UnityEngine.SceneManagement;
using Object = UnityEngine.Object;

[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Scenes")]

namespace UnityEditor
{
    public enum MessageType { None, Info, Warning, Error }

    [AttributeUsage(AttributeTargets.Method)] public sealed class MenuItem
        : Attribute { public MenuItem(string itemName) { } }

    public class EditorWindow : ScriptableObject
    {
        public static T GetWindow<T>(string title) where T : EditorWindow => CreateInstance<T>();
        public void Repaint() { }
    }

    public sealed class EditorApplication
    {
        public static bool isPlaying { get; set; }
        public static double timeSinceStartup { get; internal set; }
    }

    public sealed class Selection { public static GameObject activeGameObject { get; set; } }
    public sealed class PlayerSettings { public static bool runInBackground { get; set; } }
    public class EditorBuildSettings { public static EditorBuildSettingsScene[] scenes { get; set; } }
    public class EditorBuildSettingsScene { public EditorBuildSettingsScene(string path, bool enabled) { } }

    public class SessionState
    {
        static readonly Dictionary<string, string> Values = new Dictionary<string, string>();
        public static string GetString(string key, string defaultValue) => Values.GetValueOrDefault(key, defaultValue);
        public static void SetString(string key, string value) => Values[key] = value;
    }

    public sealed class EditorPrefs
    {
        public static string GetString(string key, string defaultValue) => SessionState.GetString(key, defaultValue);
        public static void SetString(string key, string value) => SessionState.SetString(key, value);
    }

    public sealed class EditorGUI
    {
        public struct DisabledScope : IDisposable
        {
            public DisabledScope(bool disabled) => GUILayout.IsEnabled = !disabled;
            public void Dispose() => GUILayout.IsEnabled = true;
        }
    }

    public sealed class EditorGUILayout
    {
        public static string TextField(string label, string text, params GUILayoutOption[] options) =>
            (string)Typed.GetValueOrDefault(label, text);
        public static int DelayedIntField(string label, int value, params GUILayoutOption[] options) =>
            (int)Typed.GetValueOrDefault(label, value);
        public static Object ObjectField(
            string label, Object obj, Type objType, bool allowSceneObjects, params GUILayoutOption[] options) => obj;
        public static void HelpBox(string message, MessageType type) =>
            Status = type == MessageType.None ? Status : message;
        public static void Space() { }

        internal static readonly Dictionary<string, object> Typed = new Dictionary<string, object>();
        internal static string Status = "";
    }
}

namespace UnityEditor.AssetImporters
{
    [AttributeUsage(AttributeTargets.Class)]
    public class ScriptedImporterAttribute : Attribute { public ScriptedImporterAttribute(int version, string ext) { } }

    public abstract class ScriptedImporter : Object { public abstract void OnImportAsset(AssetImportContext ctx); }

    public class AssetImportContext
    {
        public string assetPath { get; internal set; }
        public Object mainObject { get; private set; }
        public void AddObjectToAsset(string identifier, Object obj) { }
        public void SetMainObject(Object obj) => mainObject = obj;
        public void LogImportError(string msg, Object obj = null) => Debug.LogError(msg);
    }
}

namespace UnityEditor.SceneManagement
{
    public enum NewSceneSetup { EmptyScene, DefaultGameObjects }

    public sealed class EditorSceneManager
    {
        public static Scene NewScene(NewSceneSetup setup) => default;
        public static bool SaveScene(Scene scene, string dstScenePath) => true;
    }
}
